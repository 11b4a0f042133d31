/* Warnings that name an option which the samples need and did not get. */
#include "core/prepare/steps.h"

#include "base/counts.h"
#include "base/vectors.h"

#include <inttypes.h>
#include <stdlib.h>

/* The variance of a channel's block means, over its variance within the blocks. Unfiltered EEG of
 * good quality, as in EEGLAB's tutorial, gives 0.1 to 0.3, and filtered EEG under 0.01. */
#define STRONG_DRIFT 1
#define MILD_DRIFT 0.05

enum {
    BLOCK_SECONDS = 2,
    BLOCK_SAMPLES = 1024, /* where the rate is unknown */
    LEAST_BLOCKS = 6,
    SHORTEST_BLOCK = 16,
    MOST_BLOCKS = 32,
    STRIP_SAMPLES = 16,
};

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

/* `means` and `variances` have a row of MOST_BLOCKS for each channel. `room` has three samples and
 * a strip. */
static WIDEST_VECTORS(void, measure_block,
                      (const struct data *data, int64_t first, int64_t length, double *room,
                       double *means, double *variances),
                      (data, first, length, room, means, variances)) {
    int64_t c = data->channels;
    double *level = room, *sums = room + c, *squares = room + 2 * c, *strip = room + 3 * c;
    memset(sums, 0, 2 * (size_t)c * sizeof *sums);
    fetch_sample(data, first, level);
    for (int64_t done = 0; done < length; done += STRIP_SAMPLES) {
        int64_t count = smaller(STRIP_SAMPLES, length - done);
        fetch_centred(data, level, first + done, count, strip);
        for (const double *sample = strip; sample < strip + count * c; sample += c)
#pragma omp simd
            for (int64_t i = 0; i < c; i++) {
                sums[i] += sample[i];
                squares[i] += sample[i] * sample[i];
            }
    }
    for (int64_t i = 0; i < c; i++) {
        double mean = sums[i] / (double)length;
        means[i * MOST_BLOCKS] = level[i] + mean;
        variances[i * MOST_BLOCKS] = squares[i] / (double)length - mean * mean;
    }
}

/* Medians, so that a burst or a step is not taken for drift. */
static double drift_of(double *means, double *variances, int64_t blocks) {
    const double deviations_per_median = 1.4826; /* of a normal distribution */
    double centre = median(means, blocks), within = median(variances, blocks);
    for (int64_t k = 0; k < blocks; k++)
        means[k] = fabs(means[k] - centre);
    return within > 0 ? pow(deviations_per_median * median(means, blocks), 2) / within : 0;
}

static enum status warn_of_drift(struct context *cx, const struct data *data) {
    bool has_rate = data->sample_rate > 0;
    int64_t c = data->channels, drifting = 0, mildly = 0;
    double recorded = has_rate ? BLOCK_SECONDS * data->sample_rate : BLOCK_SAMPLES;
    int64_t length =
        (int64_t)fmin(recorded / (double)larger(data->decimation, 1), (double)data->samples);
    int64_t blocks = smaller(MOST_BLOCKS, data->samples / larger(length, 1));
    if (blocks < LEAST_BLOCKS || length < SHORTEST_BLOCK)
        return STATUS_OK;
    double *means = context_doubles(cx, c * MOST_BLOCKS),
           *room = context_doubles(cx, (3 + STRIP_SAMPLES) * c);
    double *variances = context_doubles(cx, c * MOST_BLOCKS);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < blocks; k++)
        measure_block(data, data->samples / blocks * k, length, room, means + k, variances + k);
    for (int64_t i = 0; i < c; i++) {
        double drift = drift_of(means + i * MOST_BLOCKS, variances + i * MOST_BLOCKS, blocks);
        drifting += drift > STRONG_DRIFT;
        mildly += drift > fmax(MILD_DRIFT, 8 / (double)length); /* white noise gives 1 / length */
    }
    if (drifting > c / 4)
        context_warn(cx,
                     "%" PRId64 " of the %" PRId64 " channels drift slowly, which blurs the "
                     "components; train on filtered samples with 'highpass 1'%s",
                     drifting, c, has_rate ? "" : " and 'srate HZ'");
    else if (mildly > c / 4)
        context_log(cx,
                    "The samples drift a little, as unfiltered EEG does; 'highpass 1'%s usually "
                    "gives better components",
                    has_rate ? "" : " with 'srate HZ'");
    return STATUS_OK;
}

static enum status warn_of_marks(struct context *cx, const struct options *options,
                                 const struct data *recording) {
    struct gaps gaps = {0};
    TRY(gaps_add_excluded(cx, &gaps, options->exclude, recording));
    int64_t kept = gaps_count_kept(&gaps, recording->samples, 1);
    TRY(gaps_add_marked(cx, &gaps, recording));
    int64_t marked = kept - gaps_count_kept(&gaps, recording->samples, 1);
    if (marked > 0)
        context_warn(cx,
                     "%.3g%% of the samples are marked as bad, and are trained on; 'reject marked' "
                     "leaves them out",
                     100 * (double)marked / (double)recording->samples);
    return STATUS_OK;
}

enum status prepare_advise(struct context *cx, const struct options *options,
                           const struct prepared_samples *prepared) {
    if (options->highpass <= 0)
        TRY(warn_of_drift(cx, &prepared->data));
    return options->reject == REJECT_OFF
               ? warn_of_marks(cx, options, data_recording(&prepared->data))
               : STATUS_OK;
}
