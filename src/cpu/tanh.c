#include "cpu.h"

#include <math.h>

/* glibc's libmvec has had a vector exp since 2.22, but a vector tanh only since 2.35. The loader
 * picks the widest clone that the processor runs. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((simd("notinbranch"))) double exp(double);
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

WIDEST_VECTORS void cpu_tanh(double *tanhs, const double *values, double scale, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        tanhs[i] = 1 - 2 / (exp(2 * scale * values[i]) + 1);
}
