/* What sound samples are like. Windows are measured after whitening, so that the weakest direction
 * counts as much as the strongest, and the whitening comes from quiet windows alone, so that no
 * fault sets the scale that should find it. */
#include "core/screen/survey.h"

#include <lapacke.h>

#define QUIET_SHARE 0.1 /* of the windows, at least, must be sound */
#define STILL 1e-6      /* of a block's power, in a window */
enum {
    LEAST_TRIED = 512,
    FOR_A_MEDIAN = 128,
    ROWS_A_CHANNEL = 48,
    ROUNDS = 2,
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

struct trial {
    struct span_list spans;
    struct window_sums *sums;
    double *levels; /* of those that lost no samples */
    int64_t usable;
};

static bool is_usable(const struct window_sums *sums) {
    return sums->stuck < 0 && sums->left[0] > 0;
}

static enum status measure(const struct survey *survey, struct trial *trial) {
    const struct yardstick yardstick = {survey->scale, survey->least, survey->most, survey->probes};
    TRY(survey->summer->windows(survey->summer, survey->cx, trial->spans.each, trial->spans.count,
                                &yardstick, INFINITY, trial->sums, NULL));
    trial->usable = 0;
    for (int64_t k = 0; k < trial->spans.count; k++)
        if (is_usable(&trial->sums[k]))
            trial->levels[trial->usable++] = trial->sums[k].left[0];
    return STATUS_OK;
}

/* Takes the windows within a factor of `level` for the quiet ones. */
static enum status settle_at(struct survey *survey, const struct trial *trial, double level,
                             double spread, double *independence) {
    struct span_list *quiet = &survey->quiet;
    quiet->count = quiet->rows = 0;
    for (int64_t k = 0; k < trial->spans.count; k++) {
        double ratio = trial->sums[k].left[0] / level;
        if (is_usable(&trial->sums[k]) && ratio < spread && ratio > 1 / spread) {
            quiet->each[quiet->count++] = trial->spans.each[k];
            quiet->rows += trial->spans.each[k].count - 1; /* one went into its mean */
        }
    }
    return whiten_by(survey, quiet, independence);
}

/* Weighs each channel by its median window. Its scale is from blocks, which may all hold a pop. */
static enum status start_probes(struct survey *survey, const struct trial *trial) {
    int64_t c = survey->channels;
    struct channel_sums *sums;
    struct span_list few = trial->spans;
    TRY(survey_thin(survey, FOR_A_MEDIAN, &few));
    TRY(survey_sum_channels(survey, &few, &sums));
    for (int64_t i = 0; i < c; i++) {
        for (int64_t k = 0; k < few.count; k++)
            trial->levels[k] = sums[k * c + i].power * pow(survey->scale[i], 2);
        double usual = quantile_of(trial->levels, few.count, 0.5);
        add_to_probes(survey, i, i, usual > STILL ? 1 / sqrt(usual) : 1);
    }
    return STATUS_OK;
}

enum status find_yardstick(struct survey *survey) {
    struct context *cx = survey->cx;
    int64_t c = survey->channels, length = survey->windows.rows / larger(survey->windows.count, 1);
    struct trial trial = {.spans = survey->windows};
    TRY(survey_thin(survey, larger(LEAST_TRIED, ROWS_A_CHANNEL * c / larger(length, 1)),
                    &trial.spans));
    trial.sums = context_alloc(cx, trial.spans.count, sizeof *trial.sums);
    trial.levels = context_doubles(cx, trial.spans.count);
    survey->quiet.each = context_alloc(cx, trial.spans.count, sizeof *survey->quiet.each);
    survey->probes = context_alloc(cx, c * PROBES, sizeof *survey->probes);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(start_probes(survey, &trial));
    double of_quiet = 0, of_most, low = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        TRY(measure(survey, &trial));
        low = quantile_of(trial.levels, trial.usable, QUIET_SHARE);
        TRY(settle_at(survey, &trial, low, round < ROUNDS ? FIRST_SPREAD : QUIET_SPREAD,
                      &of_quiet));
    }
    /* Where most windows are louder, they are noise only if their channels have less in common.
     * Otherwise the quiet ones are the exception, as before the cap was plugged in. */
    if (survey->quiet.count <= trial.usable / 2) {
        TRY(settle_at(survey, &trial, quantile_of(trial.levels, trial.usable, 0.5), QUIET_SPREAD,
                      &of_most));
        if (of_most > of_quiet + 0.2)
            TRY(settle_at(survey, &trial, low, QUIET_SPREAD, &of_quiet));
    }
    trial.spans = survey->quiet;
    TRY(measure(survey, &trial));
    survey->usual = (float)fmax(quantile_of(trial.levels, trial.usable, 0.5), 1);
    for (int64_t k = 0; k < trial.spans.count; k++)
        trial.levels[k] = trial.sums[k].peak / GAUSSIAN_PEAK;
    survey->usual_peak =
        fmaxf((float)quantile_of(trial.levels, trial.spans.count, 0.75), survey->usual);
    return STATUS_OK;
}
