/* Samples in memory to their components: centre and sphere them, then train, order and judge. */
#ifndef CUDAICA_API_DECOMPOSE_H
#define CUDAICA_API_DECOMPOSE_H

#include "core/sphering.h"
#include "solvers/training.h"

/* What is known of the samples once a dataset holds them sphered. */
struct preparation {
    const struct data *data;
    struct dataset *dataset;
    struct channel_statistics channels;
    struct rank rank;
    struct training_space space;
    double channels_entropy; /* their sum; NaN unless the dataset has measured it */
    double seconds;
};

/* The options must have been fitted to the data's shape, and the dataset just opened for them. */
enum status decompose_prepare(struct context *cx, const struct options *options,
                              const struct data *data, struct dataset *dataset,
                              struct preparation *prepared);

/* Several may run on one preparation at once, each with its own context. */
enum status decompose_train(struct context *cx, const struct options *options,
                            const struct preparation *prepared, const struct hooks *hooks,
                            struct decomposition *result);

#endif
