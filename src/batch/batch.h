/* Many jobs in one process; doc/studies.md describes what users see of it. */
#ifndef CUDAICA_BATCH_H
#define CUDAICA_BATCH_H

#include "job/run.h"

/* A script or a recording, or a list of them. */
struct batch_source {
    struct batch_source *next;
    const char *path;
    bool is_list;
    struct paths runs; /* if `path` is a line of a list that names several recordings */

    /* Of a job that a sequel has made. Then `path` is only a name, and there are always `runs`. */
    const char *stem; /* of its results */
    void *user;
};

/* Replaces each list among the sources by the files that it names. */
enum status list_expand(struct context *cx, const struct batch_source *sources,
                        struct batch_source **files, int64_t *count);

struct batch_entry;
enum { MOST_FURTHER_COLUMNS = 5 };

/* Further work on each job's result, which may amend its report and its page. Its functions run on
 * the job's thread. */
struct batch_sequel {
    const char *title, *legend;                                /* for the summary's page */
    const char *columns[MOST_FURTHER_COLUMNS];                 /* follow the summary's own */
    bool (*must_keep_result)(const struct batch_entry *entry); /* in spite of --force */
    bool (*must_redo)(const struct batch_entry *entry);        /* though it is finished */
    enum status (*before_training)(struct context *cx, const struct batch_entry *entry);
    /* For a job that is done or skipped. Its warnings and its failure go into the row. */
    enum status (*follow)(struct context *cx, struct batch_entry *entry);
};

/* Starts as all zeros. */
struct batch_request {
    struct batch_source *sources;
    const char *folder;
    int64_t most_jobs;     /* at once; 0 for no cap */
    int64_t shard, shards; /* from 1; 0 for the whole list */
    bool force, checkpoint;
    bool merge;                        /* report on earlier runs, and train nothing */
    const struct batch_sequel *sequel; /* or null */
    struct batch_source *jobs;         /* that the sequel has made of the sources */
};

enum job_state { JOB_PENDING, JOB_DONE, JOB_SKIPPED, JOB_FAILED, JOB_INTERRUPTED, JOB_STATE_COUNT };
extern const char *const job_state_names[JOB_STATE_COUNT];

/* A line of the summary. Only a job that is done or skipped has figures. */
struct batch_row {
    enum job_state state;
    int64_t rank, components, passes, warnings;
    bool converged;
    double mir, seconds;
    double stability; /* the median; NaN without bootstraps */
    const char *device;
    const char *verdict; /* a verdict_name, or null where an older release's record cannot tell */
    const char *message; /* the error, or the warnings */
    const char *further_cells[MOST_FURTHER_COLUMNS]; /* each may be null */
    double badness; /* by which the page sorts rows of one verdict */
};

static inline bool row_has_result(const struct batch_row *row) {
    return row->state == JOB_DONE || row->state == JOB_SKIPPED;
}

struct batch_entry {
    const struct batch_source *source;
    const char *name;  /* as listed */
    bool is_joined;    /* so the name is a line of several recordings */
    struct context cx; /* owns the entry's texts, and keeps its script's warnings */
    struct job job;    /* complete, unless the row says that it failed */
    const char *record_file;
    const char *checkpoint_file; /* for a job that names none */
    bool mixing_is_implied;      /* a set's, which older releases did not write */
    struct batch_row row;
};

/* Never called from two threads at once. */
struct batch_observer {
    void *user;
    void (*message)(void *user, const struct batch_entry *entry, enum message_kind kind,
                    const char *text);
    void (*pass)(void *user, int running);
    void (*finished)(void *user, const struct batch_entry *entry);
};

struct batch {
    const struct batch_request *request;
    const struct job *keys; /* given as options, for every job */
    const char *csv_file, *html_file, *records_folder;
    struct batch_entry *listed; /* the whole list */
    int64_t listed_count;
    struct batch_entry **share; /* this process's part of it */
    int64_t count;
};

/* Reads the lists and the scripts, makes the folders, and refuses jobs whose files clash. A bad
 * script only fails its own entry. */
enum status batch_plan(struct context *cx, const struct batch_request *request,
                       const struct job *keys, struct batch *batch);

/* Gives each entry of the share its row. It fails only if no job could start. */
enum status batch_run(struct context *cx, struct batch *batch,
                      const struct batch_observer *observer);

/* Must follow batch_plan, whatever that returned. */
void batch_release(struct batch *batch);

enum status batch_refuse_folder(struct context *cx, const char *path);

/* A line from which a list gives this entry back. */
enum status batch_list_line(struct context *cx, const struct batch_entry *entry, const char **line);

#endif
