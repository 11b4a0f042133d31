/* EEGLAB and older wrappers take pinv(weights * sphere) for the maps. That fails where channels
 * were standardised before PCA, or where pinv's tolerance drops the smallest sensors. */
#include "core/examination.h"

#include "base/linalg.h"

#include <float.h>
#include <lapacke.h>
#include <string.h>

/* With MATLAB's tolerance. To LAPACK the unmixing is its transpose, whose pseudo-inverse, stored
 * by columns, is the one wanted stored by rows: channels x components, `channels` values apart. */
static enum status pseudo_invert(struct context *cx, const struct decomposition *result,
                                 double *inverse) {
    int c = (int)result->channels, n = (int)result->components, rank;
    double *unmixing = context_doubles(cx, result->components * c);
    double *singular_values = context_doubles(cx, n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    memcpy(unmixing, result->unmixing, sizeof(double) * (size_t)n * (size_t)c);
    linalg_identity(inverse, c);
    int info = LAPACKE_dgelsd(LAPACK_COL_MAJOR, c, n, c, unmixing, c, inverse, c, singular_values,
                              c * DBL_EPSILON, &rank);
    return info == 0 ? STATUS_OK
                     : FAIL(cx, STATUS_SYSTEM, "LAPACK's dgelsd failed with status %d", info);
}

enum status find_pseudo_inverse_error(struct context *cx, const struct channel_statistics *channels,
                                      const struct decomposition *result, double *error) {
    int64_t c = result->channels, n = result->components;
    *error = 0;
    if (!result->standardised)
        return STATUS_OK;
    double *inverse = context_doubles(cx, c * c);
    TRY(pseudo_invert(cx, result, inverse));
    for (int64_t i = 0; i < c; i++) {
        double variance = 0;
        for (int64_t k = 0; k < n; k++) {
            double difference = inverse[i * c + k] - result->mixing[i * n + k];
            variance += difference * difference * result->covariance[k * n + k];
        }
        if (!channel_is_flat(channels, i))
            *error = fmax(*error, sqrt(variance) / channels->deviation[i]);
    }
    return STATUS_OK;
}
