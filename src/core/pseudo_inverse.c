/* EEGLAB and older wrappers take pinv(weights * sphere) for the maps. That fails where channels
 * were standardised before PCA, or where pinv's tolerance drops the smallest sensors. */
#include "core/examination.h"

#include "base/linalg.h"

enum status find_pseudo_inverse_error(struct context *cx, const struct channel_statistics *channels,
                                      const struct decomposition *result, double *error) {
    int64_t c = result->channels, n = result->components;
    *error = 0;
    if (!result->standardised)
        return STATUS_OK;
    double *inverse;
    TRY(linalg_pseudo_invert(cx, result->unmixing, n, c, &inverse));
    for (int64_t i = 0; i < c; i++) {
        double variance = 0;
        for (int64_t k = 0; k < n; k++) {
            double difference = inverse[i * n + k] - result->mixing[i * n + k];
            variance += difference * difference * result->covariance[k * n + k];
        }
        if (!channel_is_flat(channels, i))
            *error = fmax(*error, sqrt(variance) / channels->deviation[i]);
    }
    return STATUS_OK;
}
