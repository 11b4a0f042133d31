/* The blocks [a 1; 1 b] of the approximation in hessian.h, for the host and for kernels alike. */
#ifndef CUDAICA_SOLVERS_HESSIAN_BLOCK_H
#define CUDAICA_SOLVERS_HESSIAN_BLOCK_H

#include "base/linkage.h"

#include <math.h>
#include <stdint.h>

/* The least eigenvalue that a block keeps. */
#define LEAST_CURVATURE 0.01

HOST_AND_DEVICE static inline double hessian_least_eigenvalue(double a, double b) {
    return (a + b - sqrt((a - b) * (a - b) + 4)) / 2;
}

/* Entry (i, j) of its inverse times a matrix. Most blocks need no shift, and so no root. */
HOST_AND_DEVICE static inline double hessian_solve(const double *curvatures, const double *matrix,
                                                   int64_t n, int64_t i, int64_t j) {
    double a = curvatures[i * n + j], b = curvatures[j * n + i];
    if (i == j)
        return matrix[i * n + i] / (1 + a);
    if (!(a > LEAST_CURVATURE && (a - LEAST_CURVATURE) * (b - LEAST_CURVATURE) >= 1)) {
        double shift = LEAST_CURVATURE - hessian_least_eigenvalue(a, b);
        a += shift;
        b += shift;
    }
    return (b * matrix[i * n + j] - matrix[j * n + i]) / (a * b - 1);
}

#endif
