/* The launchers for solvers/algebra.h. Every pointer is one that the device can reach. A thread
 * block takes a row, and `by_row` gets its result. */
#ifndef CUDAICA_CUDA_PICARD_ALGEBRA_KERNELS_H
#define CUDAICA_CUDA_PICARD_ALGEBRA_KERNELS_H

#include "cuda/runtime/layout.h"
#include "solvers/algebra_terms.h"

struct algebra_launch {
    int n;
    cudaStream_t stream;
    double *by_row; /* 2 n */
};

BEGIN_C_LINKAGE

cudaError_t launch_diagonal(struct algebra_launch launch, const double *matrix);
cudaError_t launch_weighted_sum(struct algebra_launch launch, double *result,
                                struct weighted_sum sum);
cudaError_t launch_signed_sum(struct algebra_launch launch, double *result, struct signed_sum sum);
cudaError_t launch_rounding(struct algebra_launch launch, double *matrix, int bits);
cudaError_t launch_combination(struct algebra_launch launch, struct combination work);
cudaError_t launch_square_product(struct algebra_launch launch, double *result, const double *left,
                                  const double *right, bool transposed);
cudaError_t launch_precondition(struct algebra_launch launch, double *result,
                                const double *curvatures, const double *matrix);
/* Gives the largest entries, and then the squared lengths. */
cudaError_t launch_measure(struct algebra_launch launch, const double *matrix);

END_C_LINKAGE

#endif
