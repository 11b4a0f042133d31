#include "channels.h"

#include "parallel.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Each worker keeps three rows: the least and the most of each channel, and a sum of zero times
 * each value, which is NaN unless all are finite. */
enum { SCANNED_VALUES = 1 << 20, SCAN_ROWS = 3, ROW_GAP = 16 /* keeps cache lines apart */ };

struct scan {
    const struct recording *recording;
    int64_t piece_samples;
    double *rows;
};

static double *scan_row(const struct scan *scan, int worker, int row) {
    return scan->rows + (scan->recording->channels + ROW_GAP) * (SCAN_ROWS * worker + row);
}

/* One loop per element type, so that each vectorises. */
#define SCAN(type)                                                                                 \
    for (int64_t t = first; t < end; t++) {                                                        \
        const type *sample = (const type *)recording->values + t * count;                          \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                  \
            double value = sample[i];                                                              \
            least[i] = value < least[i] ? value : least[i];                                        \
            most[i] = value > most[i] ? value : most[i];                                           \
            poison[i] += 0 * value;                                                                \
        }                                                                                          \
    }

static void scan_piece(void *shared, int64_t piece, int worker) {
    const struct scan *scan = shared;
    const struct recording *recording = scan->recording;
    int64_t count = recording->channels, first = piece * scan->piece_samples;
    int64_t end = first + scan->piece_samples < recording->samples ? first + scan->piece_samples
                                                                   : recording->samples;
    double *least = scan_row(scan, worker, 0), *most = scan_row(scan, worker, 1);
    double *poison = scan_row(scan, worker, 2);
    if (recording->element_bytes == sizeof(float)) {
        SCAN(float)
    } else {
        SCAN(double)
    }
}

/* Returns whether every value is finite. */
static bool find_extremes(struct scan *scan, int workers, struct channel_statistics *channels) {
    for (int64_t i = 0; i < channels->count; i++) {
        channels->least[i] = channels->most[i] = recording_value(scan->recording, i);
        for (int worker = 0; worker < workers; worker++)
            scan_row(scan, worker, 0)[i] = scan_row(scan, worker, 1)[i] = channels->least[i];
    }
    parallel_for(workers, (scan->recording->samples - 1) / scan->piece_samples + 1, scan_piece,
                 scan);
    bool finite = true;
    for (int worker = 0; worker < workers; worker++)
        for (int64_t i = 0; i < channels->count; i++) {
            channels->least[i] = fmin(channels->least[i], scan_row(scan, worker, 0)[i]);
            channels->most[i] = fmax(channels->most[i], scan_row(scan, worker, 1)[i]);
            finite &= !isnan(scan_row(scan, worker, 2)[i]);
        }
    return finite;
}

static enum status fail_not_finite(struct context *cx, const struct recording *recording) {
    int64_t element = 0;
    while (isfinite(recording_value(recording, element)))
        element++;
    return FAIL(cx, STATUS_DATA,
                "the data hold %s at channel %" PRId64 ", sample %" PRId64
                " (counting from 1); remove or repair such samples",
                isnan(recording_value(recording, element)) ? "a NaN" : "an infinity",
                channel_number(recording, element % recording->channels),
                element / recording->channels + 1);
}

/* MATLAB wrappers widen float32 data, which keep their rounding. */
static bool has_float32_precision(const struct recording *recording) {
    if (recording->element_bytes == sizeof(float))
        return true;
    const uint64_t beyond_float32 = ((uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG)) - 1;
    for (int64_t k = 0; k < recording->channels * recording->samples; k++) {
        uint64_t bits;
        memcpy(&bits, (const double *)recording->values + k, sizeof bits);
        if (bits & beyond_float32)
            return false;
    }
    return true;
}

/* A few roundings of the value itself, and those of one sum over the channels. */
static double relative_rounding(const struct recording *recording) {
    double epsilon = has_float32_precision(recording) ? FLT_EPSILON : DBL_EPSILON;
    return epsilon * sqrt((16 + 2 * (double)recording->channels) / 12);
}

enum status channels_scan(struct context *cx, const struct recording *recording,
                          struct channel_statistics *channels) {
    int64_t count = recording->channels;
    *channels = (struct channel_statistics){
        .count = count,
        .least = context_doubles(cx, count),
        .most = context_doubles(cx, count),
        .mean = context_doubles(cx, count),
        .deviation = context_doubles(cx, count),
        .covariance = context_doubles(cx, count * count),
        .rounding = relative_rounding(recording),
    };
    int workers = parallel_share(cx);
    struct scan scan = {recording, SCANNED_VALUES / count,
                        context_doubles(cx, (count + ROW_GAP) * SCAN_ROWS * workers)};
    if (cx->exhausted)
        return FAIL_MEMORY(cx);
    return find_extremes(&scan, workers, channels) ? STATUS_OK : fail_not_finite(cx, recording);
}

static double farthest_value(const struct channel_statistics *channels, int64_t i) {
    double above = channels->most[i] - channels->mean[i];
    return above > channels->mean[i] - channels->least[i] ? channels->most[i] : channels->least[i];
}

/* A spike is one sample with a quarter of its channel's variance, too far out to be chance. */
static void warn_of_spike(struct context *cx, const struct recording *recording,
                          const struct channel_statistics *channels) {
    double worst = fmax(15, 0.5 * sqrt((double)recording->samples));
    int64_t channel = -1, sample = 0;
    for (int64_t i = 0; i < channels->count; i++) {
        if (channel_is_flat(channels, i))
            continue;
        double reach =
            fabs(farthest_value(channels, i) - channels->mean[i]) / channels->deviation[i];
        if (reach > worst) {
            worst = reach;
            channel = i;
        }
    }
    if (channel < 0)
        return;
    double spike = farthest_value(channels, channel);
    while (recording_value(recording, sample * channels->count + channel) != spike)
        sample++;
    context_warn(cx,
                 "channel %" PRId64 " has a spike of %g at sample %" PRId64 ", which holds %.0f%% "
                 "of its variance and will distort the result; remove it first",
                 channel_number(recording, channel), spike, sample + 1,
                 100 * worst * worst / (double)(recording->samples - 1));
}

enum status channels_finish(struct context *cx, const struct recording *recording,
                            struct channel_statistics *channels) {
    int64_t count = channels->count;
    for (int64_t k = 0; k < count * count; k++)
        channels->covariance[k] /= (double)(recording->samples - 1);
    for (int64_t i = 0; i < count; i++) {
        double variance = channels->covariance[i * count + i];
        if (channels->least[i] != channels->most[i] && !isnormal(variance))
            return FAIL(cx, STATUS_DATA,
                        "channel %" PRId64 " spans %g to %g, too extreme to compute with; check "
                        "the element type and the units",
                        channel_number(recording, i), channels->least[i], channels->most[i]);
        channels->deviation[i] = sqrt(variance);
    }
    warn_of_spike(cx, recording, channels);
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
