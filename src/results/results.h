/* The one reader of what a job left under a stem. doc/files.md has the rules, which the Python
 * package and the EEGLAB plugin follow too; tests/support/contract.py holds all three to them. */
#ifndef CUDAICA_RESULTS_RESULTS_H
#define CUDAICA_RESULTS_RESULTS_H

#include "formats/recording.h"

/* A file that the weights were trained on. */
struct trained_run {
    const char *name;        /* as the report has it */
    const char *stated_path; /* where that leads from here */
    const char *path;        /* where the file is now, as far as can be told */
    const char *checksum;    /* of the channels used */
    const double *probes;    /* null in reports before release 0.3 */
    int64_t samples;
};

struct stored_setting {
    const char *name, *text;
};

/* ICLabel's classes, in the order of a report's probabilities. */
enum { LABELS = 7, LABEL_OF_EYES = 2, LABEL_OF_OTHERS = 6 };
extern const char *const label_names[LABELS];

/* Matrices are row-major, and have their channels in the report's order. */
struct results {
    const char *stem;                                     /* without an extension */
    const char *report_file, *weights_file, *sphere_file; /* the first is null for a bare pair */
    int64_t components, channels;
    bool wide;                           /* the files hold float64 */
    double *weights, *sphere, *unmixing; /* the last is the product of the first two */
    double *maps;                        /* null while they are unknown */

    /* The rest is from the report. */
    const char *checksum; /* of the weights and sphere; null from release 0.1 */
    bool is_poor;
    bool was_prepared;   /* the samples were filtered or cut for training */
    int64_t *numbers;    /* of the channels in the input, from 1 */
    const char **labels; /* each empty if unknown */
    double *kurtosis, *variance_shares;
    double *probabilities;           /* components x LABELS, or null */
    const char *labels_reason;       /* why it is null */
    struct stored_setting *settings; /* ends with a null name */
    struct input input;              /* the shape and rate of what was decomposed */
    bool input_is_wide;
    const char *input_checksum, *stamp; /* the second is empty before release 0.3 */
    struct trained_run *runs;
    int64_t run_count;
    struct paths sources; /* where the runs and their companions may be */
};

extern const char *const result_extensions[]; /* ends with null */

/* The stem, from itself or from the name of any of its files. Null for lack of memory. */
const char *results_stem(struct context *cx, const char *name);

/* Whether the file is a report of cudaica's, and not some other JSON such as a BIDS sidecar. */
bool results_is_report(const char *path);

/* A report alone, and no matrix: from its file, or as it has been parsed. */
enum status results_load_report(struct context *cx, const char *path, struct results *results);
struct json_t;
enum status results_take_report(struct context *cx, const char *path, const struct json_t *report,
                                struct results *results);

/* The next five belong between linalg_enter and linalg_leave. */

/* Refuses files that are not from one job. `name` is their stem, or any of them. */
enum status results_load(struct context *cx, const char *name, struct results *results);

/* The same, for results that have their report. */
enum status results_load_matrices(struct context *cx, const char *stem, struct results *results);

/* Weights and a sphere without a report, from any program. Their sizes tell their shape and type.
 */
enum status results_load_pair(struct context *cx, const char *weights, const char *sphere,
                              struct results *results);

/* For results that have their shape and type. Each refuses a file of another job. */
enum status results_read_unmixing(struct context *cx, struct results *results);
enum status results_read_maps(struct context *cx, const char *path, struct results *results);

/* Before components are removed. Refuses results that are not those called `id`, unless that is
 * null, and poor ones unless `force`. */
enum status results_check_use(struct context *cx, const struct results *results, const char *id,
                              bool force);

/* A key's value as a script would say it; null if it had none. */
const char *results_setting(const struct results *results, const char *name);

/* As a report spells a CRC-32. Empty for lack of memory. */
const char *checksum_text(struct context *cx, uint32_t checksum);

enum status results_fail_mixed(struct context *cx, const struct results *results);

#endif
