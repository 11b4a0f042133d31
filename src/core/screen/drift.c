/* Whether the samples need a high-pass filter. */
#include "core/screen/survey.h"

#include <inttypes.h>

/* The variance of a channel's block means, over its variance within the blocks. Unfiltered EEG of
 * good quality, as in EEGLAB's tutorial, gives 0.05 to 0.3, and filtered EEG under 0.01. */
#define STRONG_DRIFT 1
#define MILD_DRIFT 0.03
enum {
    BLOCK_SECONDS = 2,
    BLOCK_SAMPLES = 1024 /* where the rate is unknown */,
    LEAST_BLOCKS = 4,
    MOST_BLOCKS = 128
};

/* Medians, so that a burst is not taken for drift. Each run has a level of its own. */
static double drift_of(const struct survey *survey, const struct span_list *blocks,
                       const struct channel_sums *sums, const int64_t *runs) {
    const double deviations_per_median = 1.4826; /* of a normal distribution */
    double distances[MOST_BLOCKS], powers[MOST_BLOCKS];
    for (int64_t first = 0, end = 0; first < blocks->count; first = end) {
        for (; end < blocks->count && runs[end] == runs[first]; end++)
            distances[end] = sums[end * survey->channels].mean;
        double level = quantile_of(distances + first, end - first, 0.5);
        for (int64_t k = first; k < end; k++) {
            distances[k] = fabs(distances[k] - level);
            powers[k] = sums[k * survey->channels].power;
        }
    }
    double within = quantile_of(powers, blocks->count, 0.5);
    double between = deviations_per_median * quantile_of(distances, blocks->count, 0.5);
    return within > 0 ? between * between / within : 0;
}

static enum status count_drifting(struct survey *survey, int64_t *strongly, int64_t *mildly) {
    struct span_list blocks;
    struct channel_sums *sums;
    int64_t runs[MOST_BLOCKS];
    double wanted = survey->rows->sample_rate > 0 ? BLOCK_SECONDS * survey->rate : BLOCK_SAMPLES;
    TRY(survey_cut(survey, (int64_t)fmin(fmax(wanted, 16), LONGEST_SPAN / 2.0), &blocks));
    TRY(survey_thin(survey, MOST_BLOCKS, &blocks));
    TRY(survey_sum_channels(survey, &blocks, &sums));
    for (int64_t k = 0; k < blocks.count; k++)
        runs[k] = survey_run_of(survey, blocks.each[k].first);
    for (int64_t i = 0; i < survey->channels && blocks.count >= LEAST_BLOCKS; i++) {
        double drift = survey->scale[i] ? drift_of(survey, &blocks, sums + i, runs) : 0;
        double by_chance =
            6 * (double)blocks.count / (double)blocks.rows; /* white noise: a sixth */
        *strongly += drift > fmax(STRONG_DRIFT, by_chance);
        *mildly += drift > fmax(MILD_DRIFT, by_chance);
    }
    return STATUS_OK;
}

enum status find_remedy(struct survey *survey, bool has_jumps, enum remedy *remedy) {
    double highpass = survey->options->highpass, rate = survey->rows->sample_rate;
    int64_t strongly = 0, mildly = 0;
    *remedy = highpass > 0 ? REMEDY_FILTER : has_jumps ? REMEDY_CENTRE_STRETCHES : REMEDY_NONE;
    if (highpass > 0)
        return STATUS_OK;
    TRY(count_drifting(survey, &strongly, &mildly));
    bool is_strong = strongly > survey->watched / 4, is_mild = mildly > survey->watched / 4;
    if (highpass == HIGHPASS_AUTO && rate > 4 * USUAL_HIGHPASS) {
        /* A filter distorts the ends of short epochs, whose levels mostly come from a baseline. */
        if (data_recording(survey->rows)->epochs > 1 && is_mild && !is_strong)
            *remedy = REMEDY_CENTRE_STRETCHES;
        else if (is_mild || strongly > 0)
            *remedy = REMEDY_FILTER;
    } else if (is_strong) {
        context_warn(survey->user,
                     "%" PRId64 " of the %" PRId64 " channels drift slowly, which blurs the "
                     "components; train on filtered samples with 'highpass 1'%s",
                     strongly, survey->channels, rate > 0 ? "" : " and 'srate HZ'");
    } else if (is_mild) {
        context_log(survey->user,
                    "The samples drift a little, as unfiltered EEG does; 'highpass 1'%s usually "
                    "gives better components",
                    rate > 0 ? "" : " with 'srate HZ'");
    }
    return STATUS_OK;
}
