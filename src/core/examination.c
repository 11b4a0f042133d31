#include "core/examination.h"

#include "base/linalg.h"
#include "core/activations.h"

/* The largest error, relative to a channel's size, at which maps still count as right. */
#define MAP_ERROR_LIMIT 1e-5

static enum status find_covariance(struct context *cx, const struct channel_statistics *channels,
                                   struct decomposition *result) {
    int64_t c = result->channels, n = result->components;
    double *half = context_doubles(cx, n * c);
    result->covariance = context_doubles(cx, n * n);
    if (cx->exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(half, result->unmixing, channels->covariance, n, c, c);
    unmix_samples(result->unmixing, n, c, half, n, result->covariance);
    return STATUS_OK;
}

static void warn_of_pseudo_inverse(struct context *cx, const struct job *job, double error) {
    if (error <= MAP_ERROR_LIMIT)
        return;
    (job->mixing_file ? context_remark : context_warn)(
        cx,
        "the channels differ so much in scale that pinv(weights * sphere) is not the components' "
        "maps: it rebuilds a channel with an error of %.2g times its size; %s",
        error,
        job->mixing_file ? "take the maps from MixingFile"
                         : "write the maps with MixingFile, and use those to remove components");
}

enum status examine_result(struct context *cx, const struct job *job,
                           const struct recording *recording,
                           const struct channel_statistics *channels,
                           struct decomposition *result) {
    TRY(find_covariance(cx, channels, result));
    TRY(find_pseudo_inverse_error(cx, channels, result, &result->pseudo_inverse_error));
    warn_of_pseudo_inverse(cx, job, result->pseudo_inverse_error);
    if (job->extended > 0 || !result->training.converged || result->training.far_from_optimum)
        return STATUS_OK;
    return warn_of_sub_gaussian_sources(cx, job->extended != 0, recording, result);
}
