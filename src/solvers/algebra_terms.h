/* The arguments of the operations in algebra.h, for the host and for kernels alike. */
#ifndef CUDAICA_SOLVERS_ALGEBRA_TERMS_H
#define CUDAICA_SOLVERS_ALGEBRA_TERMS_H

#include "base/linkage.h"

#include <float.h>
#include <stdint.h>
#include <string.h>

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

HOST_AND_DEVICE static inline double rounded_to_bits(double value, int bits) {
    uint64_t stored, last = (uint64_t)1 << (DBL_MANT_DIG - bits);
    memcpy(&stored, &value, sizeof value);
    stored = (stored + last / 2) & ~(last - 1);
    memcpy(&value, &stored, sizeof value);
    return value;
}

#endif
