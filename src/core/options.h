/* How to decompose, as typed values. doc/options.md describes each of them. */
#ifndef CUDAICA_CORE_OPTIONS_H
#define CUDAICA_CORE_OPTIONS_H

#include "base/context.h"
#include "cudaica.h"

enum { SPHERING_OFF, SPHERING_ON, SPHERING_NONE };
enum { ENGINE_AUTO, ENGINE_GRAPH, ENGINE_FUSED };
enum {
    PRECISION_DOUBLE,
    PRECISION_MIXED,
    PRECISION_AUTO
}; /* auto lasts until a device is chosen */
enum { PCA_AUTO = -1, LRATE_AUTO = -1 };
enum { SEED_RANDOM = -1 };
enum { LOGISTIC_FIRST_AUTO = -1, FINISH_AUTO = -1 };
enum { EXTENDED_AUTO = -2000000000 };
enum { LEAST_WHOLE_RUN = 100 }; /* a smaller maxsteps asks for a partial run */
enum { HIGHPASS_OFF = -1, HIGHPASS_AUTO = -2, USUAL_HIGHPASS = 1 /* Hz */ };
enum { REJECT_OFF, REJECT_MARKED, REJECT_AUTO };
enum { DROP_NONE, DROP_BROKEN, DROP_BAD };
#define EXCLUDE_NONE "none"

/* Weights to start from: components x components in the training space, or an unmixing matrix. */
struct start {
    const double *values; /* null for the usual start */
    int64_t rows, columns;
};

/* What a solver will ask of a back end, which plans its memory by it. */
struct workload {
    int64_t block;        /* samples in a shuffled block; 0 for sums over all samples */
    bool estimates_signs; /* from a pool of samples */
    bool shares_card;     /* with other runs on the dataset, so its buffers should be small */
    /* Components x components matrices on the host: fixed ones, and those of each part of a sum. */
    int matrices, matrices_per_part;
    int component_bytes, sample_bytes; /* on the host, for each of those */
};

/* Every number is an int64_t or a double, for the table of options. */
struct options {
    int64_t sphering, pca, posact, quality;
    int64_t algorithm, precision, maxmemory;
    int64_t extended, bias, blocksize, maxsteps, seed, finish;
    int64_t mixtures, numrej;
    int64_t logisticfirst, starts, bootstraps, bootstrapblock;
    double rejsig;
    double lrate, stop, annealstep, annealdeg, momentum, tolerance;
    int64_t device, engine, threads;
    bool takes_any_card; /* `device` was chosen, not named */
    double highpass;
    int64_t reject, dropchannels, decimate;
    const char *exclude;     /* in its usual spelling */
    bool rate_may_fall;      /* nobody chose `lrate` */
    bool may_begin_logistic; /* nor `logisticfirst` */
    bool may_extend;         /* `extended` was auto, and now is 0 */
    uint64_t stated;         /* a bit for each row of the table that the caller has set */
    struct start start;
    struct workload workload; /* follows from the rest */
};

/* `device`, or CUDAICA_DEVICE_GPU where the engine rules out the CPU. */
static inline int64_t options_device_wanted(const struct options *options) {
    return options->device == CUDAICA_DEVICE_AUTO && options->engine != ENGINE_AUTO
               ? CUDAICA_DEVICE_GPU
               : options->device;
}

/* A filter needs every sample, so decimation then comes after it. */
static inline int64_t options_copied_step(const struct options *options) {
    return options->highpass != HIGHPASS_OFF ? 1 : options->decimate;
}

static inline int64_t options_runs(const struct options *options) {
    return options->starts + options->bootstraps;
}

/* Of a sphered sample's values. */
static inline size_t options_element_bytes(const struct options *options) {
    return options->precision == PRECISION_MIXED ? sizeof(float) : sizeof(double);
}

#endif
