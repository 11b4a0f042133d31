/* The bookkeeping that both algorithms share. */
#ifndef CUDAICA_TRAINING_H
#define CUDAICA_TRAINING_H

#include "cudaica.h"

/* Counts a pass, adds it to the history and shows it to the observer. */
enum status training_record(struct context *cx, struct training_outcome *outcome,
                            const struct pass_progress *progress);

int64_t training_count_sub_gaussian(const double *signs, int64_t components);

/* "converged", "maxsteps" or "line search failed"; users' programs read these. */
const char *training_stop_reason(const struct training_outcome *outcome);

#endif
