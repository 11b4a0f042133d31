#include "core/examination.h"

#include "base/linalg.h"
#include "core/activations.h"

#include <inttypes.h>

static enum status find_covariance(struct context *cx, const struct channel_statistics *channels,
                                   struct decomposition *result) {
    int64_t c = result->channels, n = result->components;
    double *half = context_doubles(cx, n * c);
    result->covariance = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_share_product(cx, half, result->unmixing, channels->covariance, n, c, c);
    unmix_samples(result->unmixing, n, c, half, n, result->covariance);
    return STATUS_OK;
}

static void warn_of_unseparated_source(struct context *cx, const struct decomposition *result) {
    int64_t component = 0;
    while (result->order[component].trained_row != result->training.unseparated.trained_row)
        component++;
    context_warn(cx,
                 "the data hold sub-Gaussian sources, such as mains hum, which %s cannot separate, "
                 "so component %" PRId64 " and perhaps others are mixtures; use 'extended 1'",
                 result->model.extended ? "fixed signs" : "the logistic rule", component + 1);
}

enum status examine_result(struct context *cx, const struct channel_statistics *channels,
                           struct decomposition *result) {
    if (result->training.unseparated.was_found)
        warn_of_unseparated_source(cx, result);
    TRY(find_covariance(cx, channels, result));
    return find_pseudo_inverse_error(cx, channels, result, &result->pseudo_inverse_error);
}
