/* The optimiser's work on n x n matrices, on the host or on a GPU. They are in the algebra's own
 * memory, to and from which `copy` moves them. */
#ifndef CUDAICA_SOLVERS_ALGEBRA_H
#define CUDAICA_SOLVERS_ALGEBRA_H

#include "base/context.h"
#include "solvers/algebra_terms.h"

enum { ALGEBRA_MATRICES = 29 }; /* the most that may be placed: those of one search of Picard */

/* A NaN anywhere makes the largest entry NaN. */
struct matrix_sizes {
    double largest_entry, longest_row;
};

struct algebra;

struct algebra_ops {
    /* Its own memory for `count` matrices that have a home on the host. That may be the home. */
    double *(*place)(struct algebra *self, double *home, int64_t count);
    void (*copy)(struct algebra *self, double *to, const double *from);
    void (*diagonal)(struct algebra *self, double *on_host, const double *matrix);

    void (*add)(struct algebra *self, double *result, struct weighted_sum sum);
    void (*add_signed)(struct algebra *self, double *result, struct signed_sum sum);
    /* To this many significant bits. */
    void (*round)(struct algebra *self, double *matrix, int bits);
    /* Returns the inner product with the probe. */
    double (*combine)(struct algebra *self, struct combination work);
    /* left * right, or left * right' if `transposed`. */
    void (*multiply)(struct algebra *self, double *result, const double *left, const double *right,
                     bool transposed);
    /* The inverse of the approximation in solvers/hessian.h, times the matrix. */
    void (*precondition)(struct algebra *self, double *result, const double *curvatures,
                         const double *matrix);
    struct matrix_sizes (*measure)(struct algebra *self, const double *matrix);
};

struct algebra {
    const struct algebra_ops *ops;
    int64_t n;
    /* The first failure. After one the operations do nothing, and their numbers are NaN. */
    enum status status;
    struct team *team; /* threads that the host's may use; null for none */
};

/* Null for lack of memory. */
struct algebra *algebra_on_host(struct context *cx, int64_t n);

/* The largest entry of a matrix there. */
double algebra_largest_on_host(const double *matrix, int64_t n);

/* A matrix that only the algebra reads. */
static inline double *algebra_matrix(struct context *cx, struct algebra *algebra) {
    return algebra->ops->place(algebra, context_doubles(cx, algebra->n * algebra->n), 1);
}

#endif
