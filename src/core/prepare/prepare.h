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
    struct store *store; /* null where the caller's array will do, and once it is released */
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

/* Whether the CPU needs a store for samples of that shape. A GPU always does. */
static inline bool prepare_needs_store(const struct data *shape) {
    return shape->source || (shape->reader.read && !shape->values);
}

/* `prepared` is all zeros but for its store, which was opened for the estimated shape. It must stay
 * where it is, and the recording must outlast it. Needs BLAS. */
enum status prepare_samples(struct context *cx, const struct options *options,
                            const struct data *recording, struct prepared_samples *prepared);

/* Closes the store, once its samples have been sphered. */
void prepare_release(struct prepared_samples *prepared);

/* Makes such samples anew in the context's memory, unless they are still on the host. */
enum status prepare_on_host(struct context *cx, struct data *data);

/* Reads the option `exclude` as people type it, and gives its usual spelling. */
enum status exclusion_respell(struct context *cx, const char *typed, const char **usual);

#endif
