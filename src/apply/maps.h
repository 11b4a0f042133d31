/* The components' scalp maps. */
#ifndef CUDAICA_APPLY_MAPS_H
#define CUDAICA_APPLY_MAPS_H

#include "apply/results.h"
#include "apply/samples.h"

/* Checks the maps that were read, or works them out, so that they invert the unmixing exactly.
 * `is_same` is whether the view has samples that were decomposed. */
enum status maps_complete(struct context *cx, struct results *results, const struct view *view,
                          bool is_same);

/* As MATLAB's pinv does it: from n x c to c x n. */
enum status pseudo_inverse_of(struct context *cx, const double *matrix, int64_t n, int64_t c,
                              double **inverse);

#endif
