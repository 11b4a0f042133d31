/* What sound samples are like. Windows are measured after whitening, so that the weakest direction
 * counts as much as the strongest, and the whitening comes from quiet windows alone, so that no
 * fault sets the scale that should find it. */
#include "core/screen/survey.h"

#include <lapacke.h>

#define QUIET_SHARE 0.1 /* of the windows, at least, must be sound */
#define STILL 1e-6      /* of a block's power, in a window */
enum {
    LEAST_TRIED = 512,
    ROWS_A_CHANNEL = 48,
    GAUSSIAN_PEAK = 3, /* a window's loudest sample, over the mean */
    QUIET_SPREAD = 4,  /* sound windows differ this much in whitened energy */
    FIRST_SPREAD = 3,  /* before whitening, so strict that a frequent fault cannot hide itself */
};

static void add_to_probes(struct survey *survey, int64_t direction, int64_t channel,
                          double weight) {
    /* The signs of Thue and Morse keep neighbouring directions from adding up. */
    double sign = __builtin_parityll((unsigned long long)direction * 0x9E3779B1) ? -1 : 1;
    survey->probes[channel * PROBES + direction % PROBES] += (float)(sign * weight);
}

/* Sets the probes by a Cholesky factor. `independence` is 0 if the channels have nothing in common,
 * and the more negative the better each can be told from the others. */
static enum status whiten_by(struct survey *survey, const struct span_list *spans,
                             double *independence) {
    int64_t c = survey->channels;
    const double *scale = survey->scale;
    double *factor = context_doubles(survey->cx, c * c), *variances = survey->numbers;
    if (!factor)
        return FAIL_MEMORY(survey->cx);
    TRY(survey_covariance(survey, spans, 0, &survey->covariance));
    memcpy(factor, survey->covariance, (size_t)(c * c) * sizeof *factor);
    *independence = 0;
    if (!survey_factor(survey, factor, variances) ||
        LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)c, factor, (int)c) != 0)
        return STATUS_OK;
    memset(survey->probes, 0, (size_t)c * PROBES * sizeof *survey->probes);
    for (int64_t i = 0; i < c; i++) {
        *independence -= log(pow(factor[i * c + i], 2) * variances[i]) / (double)survey->watched;
        for (int64_t j = 0; j <= i && scale[i]; j++)
            add_to_probes(survey, i, j, factor[i * c + j]);
    }
    return STATUS_OK;
}

/* Some windows, and how loud each is; 0 for one that lost samples. */
struct trial {
    struct span_list spans;
    struct window_sums *sums;
    double *levels, *sorted;
    int64_t usable;
};

static double level_quantile(struct trial *trial, double share) {
    trial->usable = 0;
    for (int64_t k = 0; k < trial->spans.count; k++)
        if (trial->levels[k] > 0)
            trial->sorted[trial->usable++] = trial->levels[k];
    return quantile_of(trial->sorted, trial->usable, share);
}

/* Before there is a whitening, a window is as loud as its channels are on average, or twice as
 * loud as one is beyond the next. Frequent pops would otherwise get into the whitening, which would
 * hide them. Saccades and beats must get in, or they would outweigh all else. */
static enum status measure_by_channel(const struct survey *survey, struct trial *trial) {
    int64_t c = survey->channels, count = trial->spans.count;
    double *usual = survey->numbers;
    struct channel_sums *sums;
    TRY(survey_sum_channels(survey, &trial->spans, &sums));
    for (int64_t i = 0; i < c; i++) {
        int64_t live = 0;
        for (int64_t k = 0; k < count; k++)
            if (sums[k * c + i].power * pow(survey->scale[i], 2) > STILL)
                trial->sorted[live++] = sums[k * c + i].power;
        usual[i] = quantile_of(trial->sorted, live, 0.5);
    }
    for (int64_t k = 0; k < count; k++) {
        double sum = 0, most = 0, next = 0;
        for (int64_t i = 0; i < c; i++) {
            double ratio = usual[i] > 0 ? sums[k * c + i].power / usual[i] : 0;
            sum += ratio;
            next = fmax(next, fmin(most, ratio));
            most = fmax(most, ratio);
        }
        trial->levels[k] = fmax(sum / (double)survey->watched, 2 * (most - next));
    }
    return STATUS_OK;
}

static enum status measure_whitened(const struct survey *survey, struct trial *trial) {
    const struct yardstick yardstick = {survey->scale, survey->least, survey->most, survey->probes};
    TRY(survey->summer->windows(survey->summer, survey->cx, trial->spans.each, trial->spans.count,
                                &yardstick, INFINITY, trial->sums, NULL));
    for (int64_t k = 0; k < trial->spans.count; k++) {
        const struct window_sums *sums = &trial->sums[k];
        trial->levels[k] =
            sums->stuck < 0 ? fmaxf(sums->left[0], sums->jump / 2 / GAUSSIAN_PEAK) : 0;
    }
    return STATUS_OK;
}

/* Takes the windows within a factor of the level at that quantile for the quiet ones. */
static enum status settle_at(struct survey *survey, struct trial *trial, double share,
                             double spread, double *independence) {
    struct span_list *quiet = &survey->quiet;
    double level = level_quantile(trial, share);
    quiet->count = quiet->rows = 0;
    for (int64_t k = 0; k < trial->spans.count; k++)
        if (trial->levels[k] < level * spread && trial->levels[k] > level / spread) {
            quiet->each[quiet->count++] = trial->spans.each[k];
            quiet->rows += trial->spans.each[k].count - 1; /* one went into its mean */
        }
    return whiten_by(survey, quiet, independence);
}

enum status find_yardstick(struct survey *survey) {
    struct context *cx = survey->cx;
    int64_t c = survey->channels, length = survey->windows.rows / larger(survey->windows.count, 1);
    struct trial trial = {.spans = survey->windows};
    TRY(survey_thin(survey, larger(LEAST_TRIED, ROWS_A_CHANNEL * c / larger(length, 1)),
                    &trial.spans));
    trial.sums = context_alloc(cx, trial.spans.count, sizeof *trial.sums);
    trial.levels = context_doubles(cx, trial.spans.count);
    trial.sorted = context_doubles(cx, trial.spans.count);
    survey->quiet.each = context_alloc(cx, trial.spans.count, sizeof *survey->quiet.each);
    survey->probes = context_alloc(cx, c * PROBES, sizeof *survey->probes);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    double of_quiet, of_most;
    TRY(measure_by_channel(survey, &trial));
    TRY(settle_at(survey, &trial, QUIET_SHARE, FIRST_SPREAD, &of_quiet));
    TRY(measure_whitened(survey, &trial));
    TRY(settle_at(survey, &trial, QUIET_SHARE, QUIET_SPREAD, &of_quiet));
    /* Where most windows are louder, they are noise only if their channels have less in common.
     * Otherwise the quiet ones are the exception, as before the cap was plugged in. */
    if (survey->quiet.count <= trial.usable / 2) {
        TRY(settle_at(survey, &trial, 0.5, QUIET_SPREAD, &of_most));
        if (of_most > of_quiet + 0.2)
            TRY(settle_at(survey, &trial, QUIET_SHARE, QUIET_SPREAD, &of_quiet));
    }
    trial.spans = survey->quiet;
    TRY(measure_whitened(survey, &trial));
    for (int64_t k = 0; k < trial.spans.count; k++) {
        trial.levels[k] = trial.sums[k].left[0];
        trial.sorted[k] = trial.sums[k].peak / GAUSSIAN_PEAK;
    }
    survey->usual = (float)fmax(quantile_of(trial.levels, trial.spans.count, 0.5), 1);
    survey->usual_peak =
        fmaxf((float)quantile_of(trial.sorted, trial.spans.count, 0.75), survey->usual);
    return STATUS_OK;
}
