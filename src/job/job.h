/* The settings of one decomposition. keys.h describes each of them. */
#ifndef CUDAICA_JOB_H
#define CUDAICA_JOB_H

#include "cudaica.h"
#include "formats/recording.h"

enum { MAX_KEYS = 64 };

/* Where the settings came from decides some defaults and the format of SignFile. */
enum dialect { DIALECT_CUDAICA, DIALECT_BINICA, DIALECT_MATLAB, DIALECT_NO_SCRIPT };
enum { DEFAULTS_AUTO, DEFAULTS_MATLAB };

/* Newest first. What an earlier release began or finished is judged by that release's defaults. */
enum release { THIS_RELEASE, RELEASE_0_2, RELEASE_0_1 };

enum { SRATE_AUTO = -1 };
enum { VERBOSE_OFF, VERBOSE_ON, VERBOSE_MATLAB };
/* Values of `given`, besides the script's line numbers. */
enum { NOT_GIVEN = 0, GIVEN_AS_OPTION = -1 };

/* An output that is a folder, and the file in it that stands for all the others. */
struct output_folder {
    const char *path, *mark;
};

/* Starts as all zeros. Texts belong to a context, so a job can be copied. */
struct job {
    const char *data_file, *weights_out_file, *sphere_file, *weights_in_file;
    const char *mixing_file, *activations_file, *bias_file, *sign_file, *report_file, *html_file;
    struct output_folder amica_folder;
    const char *channels, *locations;
    const char *checkpoint_file;
    double checkpoint_seconds, srate;
    int64_t chans, frames, epochs, datatype, doublewrite;
    int64_t verbose, savestep, defaults;
    const char *options[MAX_KEYS]; /* the library's, as text, each at its key's place */

    enum dialect dialect;
    enum release release;
    bool seed_was_drawn;
    bool checkpoint_is_hidden; /* a batch chose it, so one that does not fit is discarded */
    bool force;                /* it may replace any file but its inputs */
    bool has_run_before;       /* as a batch's record shows, so changed outputs do not stop it */
    const char *stem;          /* of the outputs that nobody named; null if there are none */
    bool in_batch;             /* so its keys are meant for other recordings too */
    struct json_t *output_digests; /* null, or an object that gets one for each output written */
    const char *script_file, *log_file; /* no output may replace these, */
    struct paths input_files;           /* nor those that the described recording reads */
    struct paths later_runs;            /* recordings to join to DataFile */
    bool spares_sidecars; /* even an output named by its key may not replace a BIDS sidecar */
    int given[MAX_KEYS];
    bool is_named_by_stem[MAX_KEYS];
};

/* Makes one or more recordings the job's input, and gives each of STEM.wts, .sph, .winv, .json and
 * .html to its key unless that is given. A null stem puts them beside the first; one that ends in a
 * slash, or names a folder that exists, is their folder. */
enum status job_take_recordings(struct context *cx, struct job *job, struct paths recordings,
                                const char *stem);

/* Whether the file is there, is named as a BIDS sidecar, and is no report of ours. */
bool job_is_sidecar(const char *path);

/* The files that DataFile and the later runs are likely to read, before they are described. */
struct paths job_likely_inputs(struct context *cx, const struct job *job);

/* The name of the first required key that is not set, or null. */
const char *job_missing_key(const struct job *job);

/* Gives the dialect's default to each key not given, and checks what needs no data. */
enum status job_complete(struct context *cx, struct job *job);

/* Has the library check the options, and settle those that need no data. */
enum status job_settle(struct context *cx, struct job *job);

/* Takes the values that only a training settles, from its beginning or from its result. */
enum status job_take_trained_values(struct context *cx, struct job *job,
                                    const cudaica_result *result);

/* Warns that a job under the logistic rule gets no SignFile. */
void job_drop_needless_signs(struct context *cx, struct job *job);

/* Finds the shape of the DataFile. One that the file itself gives goes into the job. */
enum status job_describe_input(struct context *cx, struct job *job, struct recording *recording);

/* The same without the events, which may take a pass over the file. */
enum status job_describe_shape(struct context *cx, struct job *job, struct recording *shape);

/* Whether such a pass takes so long that job_check_shape should come first. That refuses a job that
 * is too large for the machine. */
bool job_is_slow_to_read(struct context *cx, const struct job *job);
enum status job_check_shape(struct context *cx, const struct job *job);

struct memory_need {
    int64_t host_bytes, card_bytes;
    int64_t cpu_bytes; /* of the host's, if it holds the samples */
};

/* Replaces the values that stand for "choose for me", and checks the rest against the shape. */
enum status job_fit_to_shape(struct context *cx, struct job *job, const struct recording *shape,
                             struct memory_need *need);

#endif
