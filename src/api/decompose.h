/* A recording in memory to its components: centre, sphere, train, order. */
#ifndef CUDAICA_DECOMPOSE_H
#define CUDAICA_DECOMPOSE_H

#include "core/backend.h"
#include "cudaica.h"

/* The job must have been fitted to the recording's shape, and the back end just opened for it.
 * Afterwards the back end holds the activations. */
enum status decompose(struct context *cx, const struct job *job, const struct recording *recording,
                      struct backend *backend, struct decomposition *result);

/* Adds the time since `*clock` to a stage, and restarts the clock. */
void stage_finish(struct decomposition *result, enum stage stage, double *clock);

#endif
