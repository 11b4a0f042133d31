/* Small dense matrices on the host, row-major. */
#ifndef CUDAICA_LINALG_H
#define CUDAICA_LINALG_H

#include "context.h"

/* OpenBLAS splits sums by its thread count, which would make results depend on the machine. */
void linalg_use_one_thread(void);

void linalg_identity(double *matrix, int64_t size);

/* product (rows x columns) = left (rows x inner) * right (inner x columns) */
void linalg_multiply(double *product, const double *left, const double *right, int64_t rows,
                     int64_t inner, int64_t columns);

/* Replaces a symmetric matrix by its eigenvectors, one per row, by descending eigenvalue, each
 * with its largest entry positive. */
enum status linalg_eigen(struct context *cx, double *matrix, double *values, int64_t size);

/* In place. Sets `singular`, and leaves the matrix undefined, if it has no usable inverse. */
enum status linalg_invert(struct context *cx, double *matrix, int64_t size, bool *singular);

/* log |det|, which is -infinity for a singular matrix. Overwrites the matrix and `size` pivots. */
enum status linalg_log_determinant(struct context *cx, double *matrix, int64_t size, int *pivots,
                                   double *logarithm);

#endif
