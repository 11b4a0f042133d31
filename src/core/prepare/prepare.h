/* The samples that are trained on, made from the caller's by the options highpass, reject,
 * dropchannels, exclude and decimate. doc/trusting.md describes them. */
#ifndef CUDAICA_CORE_PREPARE_H
#define CUDAICA_CORE_PREPARE_H

#include "core/screen/screen.h"

/* In order, and none overlaps another. */
struct gaps {
    struct gap *each;
    int64_t count;
};

/* Its arrays belong to the context. */
struct prepared_samples {
    struct data data; /* the recording itself if there was nothing to do, and then has no source */
    struct gaps left_out;
    struct screening screening;
    const struct data *given; /* the recording, with the channels that were dropped */
    double highpass;          /* that was used, or HIGHPASS_OFF */
    const double *means; /* of the samples kept, as they were recorded; null without a source */
    const char *account; /* what was done, in sentences; null if nothing was asked for */
    double seconds;
};

/* Checks the options against the recording, whose values it does not read. The shape is that of the
 * samples for training, of which `reject auto` may leave fewer. */
enum status prepare_estimate_shape(struct context *cx, const struct options *options,
                                   const struct data *recording, struct data *shape);

/* The recording must outlast the result. Needs BLAS. */
enum status prepare_samples(struct context *cx, const struct options *options,
                            const struct data *recording, struct prepared_samples *prepared);

/* Reads the option `exclude` as people type it, and gives its usual spelling. */
enum status exclusion_respell(struct context *cx, const char *typed, const char **usual);

#endif
