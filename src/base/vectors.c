#include "base/vectors.h"

enum vector_set vector_set;

#ifdef __x86_64__
__attribute__((constructor)) static void find_vector_set(void) {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        vector_set = __builtin_cpu_supports("avx512f") ? VECTORS_AVX512 : VECTORS_AVX2;
}
#endif

WIDEST_VECTORS(void, vector_tanh,
               (double *tanhs, const double *values, double scale, int64_t count),
               (tanhs, values, scale, count)) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        tanhs[i] = 1 - 2 / (vector_exp(2 * scale * values[i]) + 1);
}
