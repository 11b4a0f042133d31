/* The sums over all samples that Picard needs, on OpenBLAS. */
#include "cpu.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum status cpu_plan_density(struct backend *self) {
    struct cpu_backend *cpu = (struct cpu_backend *)self;
    cpu->scores = context_doubles(self->cx, CPU_CHUNK_SAMPLES * self->width);
    return cpu->scores ? STATUS_OK : FAIL_MEMORY(self->cx);
}

enum status cpu_density(struct backend *self, const double *weights, struct density_sums *sums) {
    struct cpu_backend *cpu = (struct cpu_backend *)self;
    int n = (int)self->width;
    double *v = cpu->chunk, *y = cpu->scores;
    memset(sums->log_cosh, 0, (size_t)n * sizeof(double));
    memset(sums->slope, 0, (size_t)n * sizeof(double));
    for (int64_t first = 0; first < self->samples; first += CPU_CHUNK_SAMPLES) {
        TRY(context_check_stop(self->cx));
        int length = (int)fmin(CPU_CHUNK_SAMPLES, (double)(self->samples - first));
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, length, n, n, 1, cpu->data + first * n,
                    n, weights, n, 0, v, n);
        cpu_tanh(y, v, 1, (int64_t)length * n);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, n, n, length, 1, y, n, v, n,
                    first ? 1 : 0, sums->tanh_by_value, n);
        for (int i = 0; i < n; i++) {
            double sizes = 0, halves = 1, slopes = 0; /* log cosh v = |v| - log(1 + |tanh v|) */
            for (int k = i; k < length * n; k += n) {
                sizes += fabs(v[k]);
                halves *= (1 + fabs(y[k])) / 1.5;
                slopes += y[k] = 1 - y[k] * y[k];
                v[k] *= v[k];
            }
            sums->log_cosh[i] += sizes - log(halves) - length * log(1.5);
            sums->slope[i] += slopes;
        }
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, n, n, length, 1, y, n, v, n,
                    first ? 1 : 0, sums->slope_by_square, n);
    }
    return STATUS_OK;
}
