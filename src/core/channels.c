#include "core/channels.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "base/vectors.h"
#include "core/phrase.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Each worker keeps rows for the least and the most of each channel, and for the samples in hand.
 */
enum { STRIP_SAMPLES = 16, SCAN_ROWS = 2 + STRIP_SAMPLES };
enum { SCANNED_VALUES = 1 << 18, ROW_GAP = 16 /* keeps cache lines apart */ };

struct scan {
    const struct data *data;
    int64_t piece_samples;
    double *rows;
    const double *zeros;
    _Atomic uint64_t bits; /* those that any value has */
    _Atomic bool has_non_finite;
};

static double *scan_row(const struct scan *scan, int worker, int row) {
    return scan->rows + (scan->data->channels + ROW_GAP) * (SCAN_ROWS * worker + row);
}

static inline uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static WIDEST_VECTORS(void, scan_piece, (void *shared, int64_t piece, int worker),
                      (shared, piece, worker)) {
    struct scan *scan = shared;
    const struct data *data = scan->data;
    int64_t count = data->channels, first = piece * scan->piece_samples;
    int64_t end = smaller(first + scan->piece_samples, data->samples);
    double *least = scan_row(scan, worker, 0), *most = scan_row(scan, worker, 1);
    double *strip = scan_row(scan, worker, 2), poison = 0;
    uint64_t bits = 0;
    for (; first < end; first += STRIP_SAMPLES) {
        int64_t held = smaller(STRIP_SAMPLES, end - first) * count;
        fetch_centred(data, scan->zeros, first, held / count, strip);
        for (const double *sample = strip; sample < strip + held; sample += count) {
#pragma omp simd
            for (int64_t i = 0; i < count; i++) {
                least[i] = sample[i] < least[i] ? sample[i] : least[i];
                most[i] = sample[i] > most[i] ? sample[i] : most[i];
            }
        }
#pragma omp simd reduction(+ : poison) reduction(| : bits)
        for (int64_t k = 0; k < held; k++) {
            poison += 0 * strip[k]; /* NaN, unless it is finite */
            bits |= bits_of(strip[k]);
        }
    }
    scan->bits |= bits;
    if (isnan(poison))
        scan->has_non_finite = true;
}

static void find_extremes(struct scan *scan, int workers, struct channel_statistics *channels) {
    fetch_sample(scan->data, 0, channels->least);
    for (int64_t i = 0; i < channels->count; i++) {
        channels->most[i] = channels->least[i];
        for (int worker = 0; worker < workers; worker++)
            scan_row(scan, worker, 0)[i] = scan_row(scan, worker, 1)[i] = channels->least[i];
    }
    parallel_for(workers, (scan->data->samples - 1) / scan->piece_samples + 1, scan_piece, scan);
    for (int worker = 0; worker < workers; worker++)
        for (int64_t i = 0; i < channels->count; i++) {
            channels->least[i] = fmin(channels->least[i], scan_row(scan, worker, 0)[i]);
            channels->most[i] = fmax(channels->most[i], scan_row(scan, worker, 1)[i]);
        }
}

static enum status fail_not_finite(struct context *cx, const struct data *data, double *sample) {
    uint8_t *marks = context_alloc(cx, data->samples, 1);
    bool *affected = context_alloc(cx, data->channels, sizeof *affected);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    struct phrase finding = {0};
    int64_t values = 0, samples = 0;
    for (int64_t t = 0; t < data->samples; t++) {
        fetch_sample(data, t, sample);
        for (int64_t i = 0; i < data->channels; i++) {
            if (isfinite(sample[i]))
                continue;
            if (values++ == 0)
                phrase_add(&finding,
                           "%s at channel %" PRId64 ", sample %" PRId64 " (counting from 1)",
                           isnan(sample[i]) ? "a NaN" : "an infinity", channel_number(data, i),
                           data_origin(data, t) + 1);
            marks[t] = affected[i] = true;
        }
        samples += marks[t];
    }
    if (values > 1) {
        phrase_add(&finding, ", and such values on ");
        phrase_add_channels(&finding, data, affected);
        phrase_add(&finding, " in ");
        phrase_add_samples(&finding, data, marks, 1);
    }
    struct phrase cure = how_to_leave_out(data, marks, 1);
    return FAIL(cx, STATUS_DATA, "the data hold %s; %s", finding.text,
                samples == data->samples ? "leave out such channels with the key 'channels'"
                                         : cure.text);
}

/* A few roundings of the value itself, and those of one sum over the channels. MATLAB wrappers
 * widen float32 data, which keep their rounding. */
static double relative_rounding(const struct scan *scan) {
    const uint64_t beyond_float32 = ((uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG)) - 1;
    double epsilon = scan->bits & beyond_float32 ? DBL_EPSILON : FLT_EPSILON;
    return epsilon * sqrt((16 + 2 * (double)scan->data->channels) / 12);
}

enum status channels_scan(struct context *cx, const struct data *data,
                          struct channel_statistics *channels) {
    int64_t count = data->channels;
    *channels = (struct channel_statistics){
        .count = count,
        .least = context_doubles(cx, count),
        .most = context_doubles(cx, count),
        .mean = context_doubles(cx, count),
        .deviation = context_doubles(cx, count),
        .covariance = context_doubles(cx, count * count),
        .errors = data->errors,
    };
    int workers = parallel_share(cx);
    struct scan scan = {data, SCANNED_VALUES / count,
                        context_doubles(cx, (count + ROW_GAP) * SCAN_ROWS * workers),
                        .zeros = channels->mean};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    find_extremes(&scan, workers, channels);
    channels->rounding = relative_rounding(&scan);
    return scan.has_non_finite ? fail_not_finite(cx, data, scan.rows) : STATUS_OK;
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
