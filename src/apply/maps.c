#include "apply/maps.h"

#include "base/linalg.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#define ROUNDING 1e-5        /* well above that of float32 files */
#define SHARE_TOLERANCE 1e-3 /* of the whole variance */
#define UNLIKE_VARIANCES 1e8 /* from where channels are standardised before PCA */

/* To LAPACK the matrix is its transpose, whose pseudo-inverse by columns is ours by rows. */
enum status pseudo_inverse_of(struct context *cx, const double *matrix, int64_t n, int64_t c,
                              double **inverse) {
    double *copy = arena_copy(&cx->arena, matrix, n * c, sizeof *copy);
    double *solution = *inverse = context_doubles(cx, c * c), *singular = context_doubles(cx, n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_identity(solution, c);
    int rank, info = LAPACKE_dgelsd(LAPACK_COL_MAJOR, (int)c, (int)n, (int)c, copy, (int)c,
                                    solution, (int)c, singular, (double)c * DBL_EPSILON, &rank);
    if (info != 0)
        return FAIL(cx, STATUS_SYSTEM, "LAPACK's dgelsd failed with status %d", info);
    for (int64_t i = 1; i < c; i++)
        memmove(solution + i * n, solution + i * c, (size_t)n * sizeof *solution);
    return STATUS_OK;
}

static double *magnitudes(struct context *cx, const double *values, int64_t count) {
    double *sizes = context_doubles(cx, count);
    for (int64_t i = 0; sizes && i < count; i++)
        sizes[i] = fabs(values[i]);
    return sizes;
}

static enum status check_invert_weights(struct context *cx, const struct results *results) {
    int64_t n = results->components, c = results->channels;
    double *weights = magnitudes(cx, results->weights, n * c);
    double *sphere = magnitudes(cx, results->sphere, c * c);
    double *maps = magnitudes(cx, results->maps, c * n), *unmixing = context_doubles(cx, n * c);
    double *product = context_doubles(cx, n * n), *sizes = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(product, results->unmixing, results->maps, n, c, n);
    linalg_multiply(unmixing, weights, sphere, n, c, c);
    linalg_multiply(sizes, unmixing, maps, n, c, n);
    for (int64_t at = 0; at < n * n; at++)
        if (!(fabs(product[at] - (at % (n + 1) == 0)) <= ROUNDING * (1 + sizes[at])))
            return FAIL(cx, STATUS_DATA,
                        "the maps in %s.winv do not belong to the weights and sphere: the files "
                        "are from different jobs",
                        results->stem);
    return STATUS_OK;
}

/* The maps are the mixtures of the columns of `span` that invert the unmixing. */
static enum status find_maps_in(struct context *cx, struct results *results, const double *span) {
    int64_t n = results->components, c = results->channels;
    double *product = context_doubles(cx, n * n), *maps = context_doubles(cx, c * n);
    bool singular;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(product, results->unmixing, span, n, c, n);
    TRY(linalg_invert(cx, product, n, &singular));
    if (singular)
        return FAIL(cx, STATUS_DATA,
                    "the maps of %s cannot be worked out, since its components are not distinct in "
                    "this recording; decompose it again",
                    results->stem);
    linalg_multiply(maps, span, product, c, n, n);
    results->maps = maps;
    return STATUS_OK;
}

static bool are_alike(const double *covariance, int64_t c) {
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < c; i++)
        if (covariance[i * c + i] > 0) {
            least = fmin(least, covariance[i * c + i]);
            most = fmax(most, covariance[i * c + i]);
        }
    return most <= UNLIKE_VARIANCES * least;
}

/* With fewer components than channels, many matrices invert the unmixing. The maps are the
 * regression of the channels on the components, in the samples that were trained on. For channels
 * of like scale, which PCA took as they were, that is the pseudo-inverse. */
static enum status estimate_reduced_maps(struct context *cx, struct results *results,
                                         const struct view *view, bool is_same) {
    int64_t n = results->components, c = results->channels;
    double *covariance, *span = context_doubles(cx, c * n);
    bool trained_on_these = is_same && !results->has_checksum; /* release 0.1 prepared nothing */
    TRY(view_covariance(cx, view, NULL, 0, false, &covariance));
    if (!trained_on_these && are_alike(covariance, c))
        return pseudo_inverse_of(cx, results->unmixing, n, c, &results->maps);
    if (!trained_on_these)
        context_warn(cx,
                     "there is no %s.winv, and the channels differ in scale, so the maps are "
                     "estimates from this recording; for the true ones, decompose it again",
                     results->stem);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)c, (int)n, (int)c, 1, covariance,
                (int)c, results->unmixing, (int)c, 0, span, (int)n);
    return find_maps_in(cx, results, span);
}

/* Ties the weights and sphere to a report without their checksum, whatever the recording. The
 * sphere's inverse is a root of the covariance, and so gives each component's share of it. */
static enum status check_variance_shares(struct context *cx, const struct results *results) {
    int c = (int)results->channels;
    double *root = context_doubles(cx, (int64_t)c * c);
    if (!root)
        return FAIL_MEMORY(cx);
    linalg_multiply(root, results->maps, results->weights, c, c, c);
    double total = cblas_dnrm2(c * c, root, 1);
    for (int64_t k = 0; k < c; k++) {
        double size = cblas_dnrm2(c, results->weights + k * c, 1) *
                      cblas_dnrm2(c, results->maps + k, c) / total;
        if (!(fabs(size * size - results->variance_shares[k]) <= SHARE_TOLERANCE))
            return results_fail_mixed(cx, results);
    }
    return STATUS_OK;
}

enum status maps_complete(struct context *cx, struct results *results, const struct view *view,
                          bool is_same) {
    int64_t c = results->channels;
    if (results->maps) {
        TRY(check_invert_weights(cx, results));
        return find_maps_in(cx, results, results->maps);
    }
    if (results->components < c)
        return estimate_reduced_maps(cx, results, view, is_same);
    double *identity = context_doubles(cx, c * c);
    if (!identity)
        return FAIL_MEMORY(cx);
    linalg_identity(identity, c);
    TRY(find_maps_in(cx, results, identity));
    bool is_unchecked = !results->has_checksum && !is_same && results->sphere_whitens;
    return is_unchecked ? check_variance_shares(cx, results) : STATUS_OK;
}
