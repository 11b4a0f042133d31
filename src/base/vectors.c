#include "base/vectors.h"

WIDEST_VECTORS void vector_tanh(double *tanhs, const double *values, double scale, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        tanhs[i] = 1 - 2 / (exp(2 * scale * values[i]) + 1);
}
