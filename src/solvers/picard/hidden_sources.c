#include "solvers/picard/hidden_sources.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "base/vectors.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#define CLEAR_KURTOSIS 0.3 /* in size, beyond three standard errors */
enum { MOST_VALUES = 1 << 20, LEAST_SAMPLES = 8192, STRETCHES = 16, BLOCK_SAMPLES = 512 };

/* Some samples of some components, one sample to a row. */
struct excerpt {
    double *values;
    int64_t samples, width;
};

static enum status take_excerpt(struct trainer *trainer, const double *weights,
                                struct excerpt *excerpt) {
    int64_t n = trainer->width;
    int64_t length = smaller(trainer->samples, larger(LEAST_SAMPLES, MOST_VALUES / n)) / STRETCHES;
    *excerpt = (struct excerpt){context_doubles(trainer->cx, STRETCHES * length * n),
                                STRETCHES * length, n};
    if (!excerpt->values)
        return FAIL_MEMORY(trainer->cx);
    for (int64_t k = 0; k < STRETCHES; k++)
        TRY(trainer->ops->project(trainer, weights, k * (trainer->samples / STRETCHES), length,
                                  excerpt->values + k * length * n));
    return STATUS_OK;
}

static double clear_kurtosis(struct excerpt excerpt) {
    return CLEAR_KURTOSIS + 3 * sqrt(24 / (double)excerpt.samples);
}

/* Returns how many components are clearly sub-Gaussian. */
static WIDEST_VECTORS(int64_t, measure,
                      (struct excerpt excerpt, double *variances, double *kurtosis),
                      (excerpt, variances, kurtosis)) {
    int64_t m = excerpt.width, count = 0;
    memset(variances, 0, (size_t)m * sizeof(double));
    memset(kurtosis, 0, (size_t)m * sizeof(double));
    for (const double *row = excerpt.values; row < excerpt.values + excerpt.samples * m; row += m)
#pragma omp simd
        for (int64_t i = 0; i < m; i++) {
            variances[i] += row[i] * row[i];
            kurtosis[i] += row[i] * row[i] * row[i] * row[i];
        }
    for (int64_t i = 0; i < m; i++) {
        variances[i] /= (double)excerpt.samples;
        kurtosis[i] = kurtosis[i] / (double)excerpt.samples / (variances[i] * variances[i]) - 3;
        count += kurtosis[i] < -clear_kurtosis(excerpt);
    }
    return count;
}

/* Keeps the chosen components, each with a variance of 1. */
static void narrow(struct excerpt *excerpt, const int64_t *chosen, int64_t m,
                   const double *scales) {
    for (int64_t t = 0; t < excerpt->samples; t++)
        for (int64_t k = 0; k < m; k++)
            excerpt->values[t * m + k] =
                excerpt->values[t * excerpt->width + chosen[k]] * scales[k];
    excerpt->width = m;
}

/* The eigenvectors of E[(|y|^2 - m - 4) y y'], in which the constant cancels the first-order effect
 * of the components' slight correlations. Leaves the excerpt on those axes. */
static enum status turn_to_axes(struct context *cx, struct excerpt excerpt, double *axes) {
    int m = (int)excerpt.width;
    double *block = context_doubles(cx, BLOCK_SAMPLES * excerpt.width);
    double *eigenvalues = context_doubles(cx, m);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t first = 0; first < excerpt.samples; first += BLOCK_SAMPLES) {
        int count = (int)smaller(BLOCK_SAMPLES, excerpt.samples - first);
        const double *values = excerpt.values + first * m;
        memcpy(block, values, (size_t)count * (size_t)m * sizeof *block);
        for (double *y = block; y < block + (int64_t)count * m; y += m)
            cblas_dscal(m, cblas_ddot(m, y, 1, y, 1) - m - 4, y, 1);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, m, m, count, 1, block, m, values, m,
                    first > 0, axes, m);
    }
    TRY(linalg_eigen(cx, axes, eigenvalues, m));
    for (int64_t first = 0; first < excerpt.samples; first += BLOCK_SAMPLES) {
        int count = (int)smaller(BLOCK_SAMPLES, excerpt.samples - first);
        double *values = excerpt.values + first * m;
        memcpy(block, values, (size_t)count * (size_t)m * sizeof *block);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, m, m, 1, block, m, axes, m, 0,
                    values, m);
    }
    return STATUS_OK;
}

enum status hidden_sources_uncover(struct trainer *trainer, double *weights) {
    struct context *cx = trainer->cx;
    int64_t n = trainer->width, m = 0;
    double *variances = context_doubles(cx, n), *kurtosis = context_doubles(cx, n);
    double *scales = context_doubles(cx, n);
    double *axes = context_doubles(cx, n * n), *rows = context_doubles(cx, n * n);
    int64_t *chosen = context_alloc(cx, n, sizeof *chosen);
    struct excerpt excerpt;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(take_excerpt(trainer, weights, &excerpt));
    (void)measure(excerpt, variances, kurtosis);
    for (int64_t i = 0; i < n; i++) {
        if (!(fabs(kurtosis[i]) < clear_kurtosis(excerpt)))
            continue;
        scales[m] = 1 / sqrt(variances[i]);
        cblas_daxpy((int)n, scales[m], weights + i * n, 1, rows + m * n, 1);
        chosen[m++] = i;
    }
    if (m < 2)
        return STATUS_OK;
    narrow(&excerpt, chosen, m, scales);
    TRY(turn_to_axes(cx, excerpt, axes));
    if (measure(excerpt, variances, kurtosis) == 0)
        return STATUS_OK;
    for (int64_t k = 0; k < m; k++)
        linalg_multiply(weights + chosen[k] * n, axes + k * m, rows, 1, m, n);
    return STATUS_OK;
}
