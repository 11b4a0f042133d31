/* Arithmetic at the widest vectors that the processor has. */
#ifndef CUDAICA_BASE_VECTORS_H
#define CUDAICA_BASE_VECTORS_H

#include <math.h>
#include <stdint.h>

/* glibc's libmvec has had a vector exp and log since 2.22, but a vector tanh only since 2.35. The
 * loader picks the widest clone that the processor runs, which it does too early for
 * ThreadSanitizer. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
__attribute__((simd("notinbranch"))) double exp(double);
__attribute__((simd("notinbranch"))) float expf(float);
__attribute__((simd("notinbranch"))) double log(double);
__attribute__((simd("notinbranch"))) float logf(float);
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

/* tanhs[i] = tanh(scale * values[i]), to an absolute error of a few 1e-16. */
void vector_tanh(double *tanhs, const double *values, double scale, int64_t count);

#endif
