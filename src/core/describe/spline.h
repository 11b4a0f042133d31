/* Spherical splines (Perrin et al., 1989), with the constants of MNE's interpolate_bads. */
#ifndef CUDAICA_DESCRIBE_SPLINE_H
#define CUDAICA_DESCRIBE_SPLINE_H

#include "core/data.h"

/* Fills in the to_count x from_count weights that give the potentials at `to` from those at `from`.
 * All positions must be known. Belongs between linalg_enter and linalg_leave. */
enum status spline_interpolation(struct context *cx, const struct position *from,
                                 int64_t from_count, const struct position *to, int64_t to_count,
                                 double *weights);

/* The same for each of at least two positions from all the others, at the cost of one. The
 * count x count weights have zeros on the diagonal. */
enum status spline_from_others(struct context *cx, const struct position *positions, int64_t count,
                               double *weights);

#endif
