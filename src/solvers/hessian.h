/* The approximation of the relative Hessian that Picard and AMICA share. It pairs entry (i, j) of a
 * step with (j, i) alone. `curvatures` is n x n: E[psi'(u_i) u_j^2], for the score psi. */
#ifndef CUDAICA_SOLVERS_HESSIAN_H
#define CUDAICA_SOLVERS_HESSIAN_H

#include "core/dataset.h"

/* What a Newton step would take off the loss, in nats per sample. */
double hessian_newton_gain(const double *curvatures, const double *gradient, int64_t n);

/* Judges a point at which a solver's own test has passed. If one Newton step would still gain much,
 * it warns, with the cure given, and returns true. */
bool hessian_warn_if_far(const struct trainer *trainer, const double *curvatures,
                         const double *gradient, const char *cure);

#endif
