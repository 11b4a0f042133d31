/* The settings of one decomposition. keys.h describes each of them. */
#ifndef CUDAICA_JOB_H
#define CUDAICA_JOB_H

#include "base/context.h"

enum { MAX_CHANNELS = 4096, MAX_KEYS = 64 };
#define MAX_SAMPLES 1000000000000

/* Where the settings came from decides some defaults and the format of SignFile. */
enum dialect { DIALECT_CUDAICA, DIALECT_BINICA, DIALECT_NO_SCRIPT };

enum { SPHERING_OFF, SPHERING_ON, SPHERING_NONE };
enum { VERBOSE_OFF, VERBOSE_ON, VERBOSE_MATLAB };
enum { DATATYPE_AUTO, DATATYPE_FLOAT32, DATATYPE_FLOAT64 };
enum { ENGINE_AUTO, ENGINE_GRAPH, ENGINE_FUSED };
enum { ALGORITHM_INFOMAX, ALGORITHM_PICARD };
enum { PRECISION_DOUBLE, PRECISION_MIXED };
enum { DEVICE_AUTO = -1, DEVICE_GPU = -2, DEVICE_CPU = -3 };
enum { PCA_AUTO = -1, LRATE_AUTO = -1 };
enum { SEED_RANDOM = -1 };

/* Values of `given`, besides the script's line numbers. */
enum { NOT_GIVEN = 0, GIVEN_AS_OPTION = -1 };

/* Starts as all zeros. Every value is a string, an int64_t or a double, for the table of keys. */
struct job {
    const char *data_file, *weights_out_file, *sphere_file, *weights_in_file;
    const char *mixing_file, *activations_file, *bias_file, *sign_file, *report_file, *html_file;
    const char *channels;
    const char *checkpoint_file;
    double checkpoint_seconds;
    int64_t chans, frames, epochs, datatype, doublewrite;
    int64_t sphering, pca, posact;
    int64_t algorithm, precision, maxmemory;
    int64_t extended, bias, blocksize, maxsteps, seed;
    double lrate, stop, annealstep, annealdeg, momentum, tolerance;
    int64_t device, engine, verbose, savestep;

    enum dialect dialect;
    bool seed_was_drawn;
    bool checkpoint_is_hidden; /* a batch chose it, so one that does not fit is discarded */
    bool spares_namesakes; /* the outputs are named after the set, in a folder that others share */
    bool wants_quality;    /* even without a report */
    const char *script_file, *log_file, *samples_file; /* no output may replace these */
    int given[MAX_KEYS];
};

bool path_is_set(const char *path);

/* Makes a set the job's input, and gives each of STEM.wts, .sph, .winv, .json and .html to its
 * key unless that is given. A null stem puts them beside the set; one that ends in a slash is their
 * folder. */
enum status job_take_set(struct context *cx, struct job *job, const char *path, const char *stem);

/* Refuses to replace the results of another set of the same name, if the job spares those. */
enum status job_check_namesake(struct context *cx, const struct job *job);

/* The name of the first required key that is not set, or null. */
const char *job_missing_key(const struct job *job);

/* Gives the dialect's default to each key not given, and checks what needs no data. */
enum status job_complete(struct context *cx, struct job *job);

/* The job's `device`, or DEVICE_GPU where its engine rules out the CPU. */
int64_t job_device_wanted(const struct job *job);

/* Replaces the values that stand for "choose for me", and checks the rest against the shape. */
enum status job_fit_to_shape(struct context *cx, struct job *job, int64_t channels,
                             int64_t samples);

#endif
