#include "cpu.h"

typedef double real;
#define ARITHMETIC arithmetic_in_double
#include "arithmetic_template.h"

WIDEST_VECTORS void cpu_tanh(double *tanhs, const double *values, double scale, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        tanhs[i] = tanh_from_exp(exp(2 * scale * values[i]));
}
