/* What Infomax and Picard share: the logistic and the extended model of the sources. */
#ifndef CUDAICA_SOLVERS_TANH_MODEL_H
#define CUDAICA_SOLVERS_TANH_MODEL_H

#include "solvers/training.h"

/* The signs before any estimate. */
void tanh_model_first_signs(int64_t extended, int64_t components, double *signs);

struct source_model tanh_model_describe(const struct options *options);

/* Adds the count of sub-Gaussian components to a line of the log, if the model has any. */
void tanh_model_describe_pass(const struct options *options, const struct pass_progress *progress,
                              char *text, size_t size);

const char *tanh_model_cite(struct context *cx, const struct options *options);

#endif
