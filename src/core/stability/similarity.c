#include "core/stability/similarity.h"

#include "base/linalg.h"

#include <cblas.h>
#include <math.h>

enum status unit_rows_find(struct context *cx, const double *weights, int64_t count, int64_t width,
                           const double *covariance, struct unit_rows *rows) {
    *rows = (struct unit_rows){count, width,
                               arena_copy(&cx->arena, weights, count * width, sizeof *weights),
                               context_doubles(cx, count * width)};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(rows->covariances, weights, covariance, count, width, width);
    for (int64_t row = 0; row < count * width; row += width) {
        double variance = cblas_ddot((int)width, weights + row, 1, rows->covariances + row, 1);
        double scale = variance > 0 && isfinite(variance) ? 1 / sqrt(variance) : 0;
        for (int64_t k = row; k < row + width; k++) {
            rows->weights[k] = scale ? scale * rows->weights[k] : 0;
            rows->covariances[k] = scale ? scale * rows->covariances[k] : 0;
        }
    }
    return STATUS_OK;
}

void unit_rows_correlate(struct unit_rows left, struct unit_rows right, double *correlations) {
    int width = (int)left.width;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)left.count, (int)right.count, width,
                1, left.covariances, width, right.weights, width, 0, correlations,
                (int)right.count);
}
