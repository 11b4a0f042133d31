#include "core/stability/comparison.h"

#include "core/quality.h"
#include "core/stability/pairing.h"
#include "core/stability/similarity.h"

#include <inttypes.h>

static enum status check_side(struct context *cx, const struct compared *side, int64_t channels,
                              const char *which) {
    if (!side->unmixing || side->components < 1 || side->components > channels)
        return FAIL(cx, STATUS_DATA,
                    "the %s decomposition must have 1 to %" PRId64 " components, not %" PRId64,
                    which, channels, side->unmixing ? side->components : 0);
    for (int64_t k = 0; k < side->components * channels; k++)
        if (!isfinite(side->unmixing[k]))
            return FAIL(cx, STATUS_DATA, "the %s decomposition is not finite", which);
    return STATUS_OK;
}

/* No measure depends on the components' scales, so it takes those of variance 1. */
static enum status measure_side(struct context *cx, const struct data *data,
                                const struct channel_statistics *channels, struct unit_rows rows,
                                const char *which, struct quality *quality) {
    int64_t n = rows.count;
    struct decomposition result = {
        .channels = data->channels,
        .samples = data->samples,
        .components = n,
        .mean = channels->mean,
        .unmixing = rows.weights,
        .covariance = context_doubles(cx, n * n),
        .model.is_unknown = true,
    };
    if (!result.covariance)
        return FAIL_MEMORY(cx);
    unit_rows_correlate(rows, rows, result.covariance);
    for (int64_t k = 0; k < n; k++)
        if (result.covariance[k * n + k] == 0)
            return FAIL(cx, STATUS_DATA,
                        "component %" PRId64 " of the %s decomposition is flat on this recording",
                        k + 1, which);
    TRY(quality_measure(cx, data, channels, NULL, NAN, &result));
    *quality = result.quality;
    return STATUS_OK;
}

enum status comparison_make(struct context *cx, const struct data *data,
                            const struct channel_statistics *channels,
                            struct comparison *comparison) {
    struct unit_rows rows[2];
    for (int k = 0; k < 2; k++) {
        struct compared *side = &comparison->sides[k];
        const char *which = k ? "second" : "first";
        TRY(check_side(cx, side, data->channels, which));
        TRY(unit_rows_find(cx, side->unmixing, side->components, data->channels,
                           channels->covariance, &rows[k]));
        TRY(measure_side(cx, data, channels, rows[k], which, &side->quality));
    }
    comparison->correlations = context_doubles(cx, rows[0].count * rows[1].count);
    comparison->partners = context_alloc(cx, rows[0].count, sizeof *comparison->partners);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    unit_rows_correlate(rows[0], rows[1], comparison->correlations);
    return pairing_find(cx, comparison->correlations, rows[0].count, rows[1].count,
                        comparison->partners);
}
