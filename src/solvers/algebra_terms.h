/* The arguments of the operations in algebra.h, for the host and for kernels alike. */
#ifndef CUDAICA_SOLVERS_ALGEBRA_TERMS_H
#define CUDAICA_SOLVERS_ALGEBRA_TERMS_H

/* a A + b B + identity I. B may be null, and either may be the result. */
struct weighted_sum {
    double a;
    const double *A;
    double b;
    const double *B;
    double identity;
};

/* `target` gains `share` times `term`, and is then multiplied by `probe`. Either may be null. */
struct combination {
    double *target, share;
    const double *term, *probe;
};

/* base + diag(signs) moments + identity I, where the base is the matrix `products` or, without
 * one, has `variances` in every row. Signs and variances are on the host. */
struct signed_sum {
    const double *products, *variances, *signs, *moments;
    double identity;
};

#endif
