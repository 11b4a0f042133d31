#include "core/channels.h"

#include "base/counts.h"
#include "core/phrase.h"
#include "core/store.h"

#include <inttypes.h>

struct non_finite {
    struct phrase first;
    int64_t values, samples;
    uint8_t *marks;
    bool *affected;
};

static void note_non_finite(const struct data *data, int64_t t, const double *sample,
                            struct non_finite *found) {
    for (int64_t i = 0; i < data->channels; i++) {
        if (isfinite(sample[i]))
            continue;
        if (found->values++ == 0)
            phrase_add(&found->first,
                       "%s at channel %" PRId64 ", sample %" PRId64 " (counting from 1)",
                       isnan(sample[i]) ? "a NaN" : "an infinity", channel_number(data, i),
                       data_origin(data, t) + 1);
        found->marks[t] = found->affected[i] = true;
    }
    found->samples += found->marks[t];
}

enum status channels_refuse_non_finite(struct context *cx, const struct data *data) {
    const int64_t c = data->channels, piece = data_piece_samples(data);
    struct non_finite found = {.marks = context_alloc(cx, data->samples, 1),
                               .affected = context_alloc(cx, c, sizeof *found.affected)};
    double *zeros = context_doubles(cx, c), *rows = context_doubles(cx, piece * c);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t t = 0; t < data->samples; t++) {
        if (t % piece == 0)
            fetch_centred(data, zeros, t, smaller(piece, data->samples - t), rows);
        note_non_finite(data, t, rows + t % piece * c, &found);
    }
    struct phrase finding = found.first, cure = how_to_leave_out(data, found.marks, 1);
    if (found.values > 1) {
        phrase_add(&finding, ", and such values on ");
        phrase_add_channels(&finding, data, found.affected);
        phrase_add(&finding, " in ");
        phrase_add_samples(&finding, data, found.marks, 1);
    }
    return FAIL(cx, STATUS_DATA, "the data hold %s; %s", finding.text,
                found.samples == data->samples ? "leave out such channels with the key 'channels'"
                                               : cure.text);
}

enum status channels_scan(struct context *cx, const struct data *data,
                          struct channel_statistics *channels) {
    int64_t count = data->channels;
    struct scan scan;
    TRY(scan_open(cx, count, &scan));
    TRY(data->store ? data->store->ops->scan(data->store, 0, data->samples, &scan)
                    : scan_on_host(cx, data, 0, data->samples, &scan));
    *channels = (struct channel_statistics){
        .count = count,
        .least = scan.least,
        .most = scan.most,
        .mean = scan.mean,
        .deviation = context_doubles(cx, count),
        .covariance = context_doubles(cx, count * count),
        .rounding = scan_rounding(&scan),
        .errors = data->errors,
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    return scan.has_non_finite ? channels_refuse_non_finite(cx, data) : STATUS_OK;
}

enum status channels_finish(struct context *cx, const struct data *data,
                            struct channel_statistics *channels) {
    int64_t count = channels->count;
    for (int64_t k = 0; k < count * count; k++)
        channels->covariance[k] /= (double)(data->samples - 1);
    for (int64_t i = 0; i < count; i++) {
        double variance = channels->covariance[i * count + i];
        if (channels->least[i] != channels->most[i] && !isnormal(variance))
            return FAIL(cx, STATUS_DATA,
                        "channel %" PRId64 " spans %g to %g, too extreme to compute with; check "
                        "the element type and the units",
                        channel_number(data, i), channels->least[i], channels->most[i]);
        channels->deviation[i] = sqrt(variance);
    }
    return STATUS_OK;
}

double channels_share_in_sum(const struct channel_statistics *channels) {
    double of_sum = 0, of_each = 0;
    for (int64_t k = 0; k < channels->count * channels->count; k++)
        of_sum += channels->covariance[k];
    for (int64_t i = 0; i < channels->count; i++)
        of_each += channels->deviation[i] * channels->deviation[i];
    return of_sum / of_each;
}
