/* Small dense matrices on the host, row-major. */
#ifndef CUDAICA_LINALG_H
#define CUDAICA_LINALG_H

#include "base/context.h"

/* Every call to BLAS or LAPACK belongs between these two, on the thread that entered or on its
 * helpers from parallel.h. OpenBLAS then uses no threads of its own, as it would split sums by
 * their number; the last thread to leave restores the host's count.
 *
 * Entering waits while OpenBLAS can serve no more callers (see base/blas_seats.h), and fails if it
 * can serve none. Pairs may nest. Leave only after entering with success. */
enum status linalg_enter(struct context *cx);
void linalg_leave(void);

void linalg_identity(double *matrix, int64_t size);

/* Copies the upper triangle into the lower. */
void linalg_mirror_upper(double *matrix, int64_t size);

/* product (rows x columns) = left (rows x inner) * right (inner x columns) */
void linalg_multiply(double *product, const double *left, const double *right, int64_t rows,
                     int64_t inner, int64_t columns);

/* The same on the context's threads, if it is large. Their number changes no byte. */
void linalg_share_product(const struct context *cx, double *product, const double *left,
                          const double *right, int64_t rows, int64_t inner, int64_t columns);

/* Replaces a symmetric matrix by its eigenvectors, one per row, by descending eigenvalue, each
 * with its largest entry positive. */
enum status linalg_eigen(struct context *cx, double *matrix, double *values, int64_t size);

/* In place. Sets `singular`, and leaves the matrix undefined, if it has no usable inverse. */
enum status linalg_invert(struct context *cx, double *matrix, int64_t size, bool *singular);

/* As MATLAB's pinv does it, for at most as many rows as columns. The context owns the result. */
enum status linalg_pseudo_invert(struct context *cx, const double *matrix, int64_t rows,
                                 int64_t columns, double **inverse);

/* log |det|, which is -infinity for a singular matrix. Overwrites the matrix and `size` pivots. */
enum status linalg_log_determinant(struct context *cx, double *matrix, int64_t size, int *pivots,
                                   double *logarithm);

/* The same in float32: twice as fast, and good to about 1e-5. `room` is for the matrix. */
enum status linalg_rough_log_determinant(struct context *cx, const double *matrix, int64_t size,
                                         float *room, int *pivots, double *logarithm);

void linalg_sort_ascending(double *values, int64_t count);

#endif
