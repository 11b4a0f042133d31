#include "results/maps.h"

#include "base/linalg.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#define ROUNDING 1e-5        /* well above that of float32 files */
#define SHARE_TOLERANCE 1e-3 /* of the whole variance */
#define NEGLIGIBLE_LOSS 1e-6 /* of a channel's variance */

static double *magnitudes(struct context *cx, const double *values, int64_t count) {
    double *sizes = context_doubles(cx, count);
    for (int64_t i = 0; sizes && i < count; i++)
        sizes[i] = fabs(values[i]);
    return sizes;
}

/* The mixtures of the columns of `span` that invert the unmixing; null if there are none. */
static enum status find_maps_in(struct context *cx, const struct results *results,
                                const double *span, double **maps) {
    int64_t n = results->components, c = results->channels;
    double *product = context_doubles(cx, n * n), *found = context_doubles(cx, c * n);
    bool singular;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(product, results->unmixing, span, n, c, n);
    TRY(linalg_invert(cx, product, n, &singular));
    if (!singular)
        linalg_multiply(found, span, product, c, n, n);
    *maps = singular ? NULL : found;
    return STATUS_OK;
}

enum status maps_check_stored(struct context *cx, const char *path, struct results *results) {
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
                        "the maps in %s do not belong to the weights and sphere: the files are "
                        "from different jobs",
                        path);
    return find_maps_in(cx, results, results->maps, &results->maps);
}

/* Ties the weights and sphere to a report without their checksum. The inverse of a sphere that
 * whitens is a root of the covariance, and so gives each component's share of it. */
static enum status check_variance_shares(struct context *cx, const struct results *results) {
    int c = (int)results->channels;
    const char *sphering = results_setting(results, "sphering");
    bool is_identity = results->sphere[0] == 1 && results->sphere[c * c - 1] == 1; /* after PCA */
    if (is_identity || !sphering || strcmp(sphering, "on") != 0)
        return STATUS_OK;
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

enum status maps_invert_square(struct context *cx, struct results *results) {
    int64_t c = results->channels;
    if (results->components < c)
        return STATUS_OK;
    double *identity = context_doubles(cx, c * c);
    if (!identity)
        return FAIL_MEMORY(cx);
    linalg_identity(identity, c);
    TRY(find_maps_in(cx, results, identity, &results->maps));
    if (!results->maps)
        return results_fail_mixed(cx, results);
    return results->checksum ? STATUS_OK : check_variance_shares(cx, results);
}

/* The largest share of a channel's variance that the components, with these maps, do not rebuild.
 */
static enum status measure_loss(struct context *cx, const struct results *results,
                                const double *maps, const double *covariance, double *loss) {
    int64_t c = results->channels;
    double *outside = context_doubles(cx, c * c), *product = context_doubles(cx, c * c);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(outside, maps, results->unmixing, c, results->components, c);
    for (int64_t i = 0; i < c; i++)
        outside[i * c + i] -= 1;
    linalg_multiply(product, outside, covariance, c, c, c);
    *loss = 0;
    for (int64_t i = 0; i < c; i++)
        if (covariance[i * c + i] > 0)
            *loss = fmax(*loss, cblas_ddot((int)c, product + i * c, 1, outside + i * c, 1) /
                                    covariance[i * c + i]);
    return STATUS_OK;
}

/* With fewer components than channels, many matrices invert the unmixing. The maps are the
 * regression of the channels on the components in the samples trained on, or in any that the
 * components rebuild. Failing both, the pseudo-inverse is right if PCA took the channels unscaled,
 * and if it did not, tends to give a channel more error than signal. */
enum status maps_estimate(struct context *cx, const double *covariance, bool is_trained_on,
                          struct results *results) {
    int64_t n = results->components, c = results->channels;
    double *span = context_doubles(cx, c * n), *regression, *inverse, loss = INFINITY;
    if (!span)
        return FAIL_MEMORY(cx);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)c, (int)n, (int)c, 1, covariance,
                (int)c, results->unmixing, (int)c, 0, span, (int)n);
    TRY(find_maps_in(cx, results, span, &regression));
    if (regression)
        TRY(measure_loss(cx, results, regression, covariance, &loss));
    results->maps = regression;
    if (regression && (is_trained_on || loss <= NEGLIGIBLE_LOSS))
        return STATUS_OK;

    TRY(linalg_pseudo_invert(cx, results->unmixing, n, c, &inverse));
    TRY(measure_loss(cx, results, inverse, covariance, &loss));
    if (!regression || loss <= 1)
        results->maps = inverse;
    context_warn(cx,
                 "there is no %s.winv, so the maps are estimates; for the true ones, decompose "
                 "the recording again",
                 results->stem);
    return STATUS_OK;
}
