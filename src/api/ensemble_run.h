/* One run of an ensemble. The starts come first, beginning with the usual one, and then the
 * bootstraps. A run's result follows from the options and its index alone. */
#ifndef CUDAICA_API_ENSEMBLE_RUN_H
#define CUDAICA_API_ENSEMBLE_RUN_H

#include "api/decompose.h"
#include "core/stability/variation.h"

/* What all the runs have in common. */
struct run_plan {
    const struct options *options;
    const struct preparation *prepared;
    const double *usual_start;
    struct pieces pieces;
};

/* The caller sets the index, and the context's stop and workers. The context holds the rest. */
struct ensemble_run {
    int64_t index;
    struct context cx;
    struct trained trained;
    struct training_outcome outcome;
    double log_likelihood; /* only of a start that has rivals */
};

struct run_identity ensemble_run_identity(const struct options *options, int64_t index);

enum status ensemble_run_train(const struct run_plan *plan, const struct dataset *dataset,
                               const struct hooks *hooks, struct ensemble_run *run);

/* The device memory that the last run's trainer will take. */
enum status ensemble_run_measure(struct context *cx, const struct run_plan *plan, int64_t *bytes);

#endif
