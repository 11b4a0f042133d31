#include "core/examination.h"

#include "base/linalg.h"
#include "core/activations.h"

static enum status find_covariance(struct context *cx, const struct channel_statistics *channels,
                                   struct decomposition *result) {
    int64_t c = result->channels, n = result->components;
    double *half = context_doubles(cx, n * c);
    result->covariance = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(half, result->unmixing, channels->covariance, n, c, c);
    unmix_samples(result->unmixing, n, c, half, n, result->covariance);
    return STATUS_OK;
}

enum status examine_result(struct context *cx, const struct data *data,
                           const struct channel_statistics *channels,
                           struct decomposition *result) {
    TRY(find_covariance(cx, channels, result));
    TRY(find_pseudo_inverse_error(cx, channels, result, &result->pseudo_inverse_error));
    if (!result->model.signs_are_fixed || !result->training.converged ||
        result->training.far_from_optimum)
        return STATUS_OK;
    return warn_of_sub_gaussian_sources(cx, result->model.extended, data, result);
}
