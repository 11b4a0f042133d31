/* The correlations of components' activations. They follow from the weights and the covariance of
 * the samples, so no sample is read. */
#ifndef CUDAICA_CORE_STABILITY_SIMILARITY_H
#define CUDAICA_CORE_STABILITY_SIMILARITY_H

#include "base/context.h"

/* Rows of weights, each scaled so that its activation has a variance of 1, or zero if it has none.
 */
struct unit_rows {
    int64_t count, width;
    double *weights;
    double *covariances; /* weights * covariance */
};

/* The covariance is width x width. */
enum status unit_rows_find(struct context *cx, const double *weights, int64_t count, int64_t width,
                           const double *covariance, struct unit_rows *rows);

static inline struct unit_rows unit_rows_part(struct unit_rows rows, int64_t first, int64_t count) {
    return (struct unit_rows){count, rows.width, rows.weights + first * rows.width,
                              rows.covariances + first * rows.width};
}

/* left.count x right.count correlations, with their signs. */
void unit_rows_correlate(struct unit_rows left, struct unit_rows right, double *correlations);

#endif
