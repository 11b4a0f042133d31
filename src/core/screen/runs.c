/* Runs that cannot be joined: one has another gain, or another reference. */
#include "core/screen/survey.h"

#include "base/linalg.h"
#include "core/phrase.h"

#include <cblas.h>
#include <inttypes.h>

enum {
    OTHER_GAIN = 16,     /* in power */
    OTHER_REFERENCE = 6, /* in the power that all channels share, beyond the change of the rest */
    MOST_BLOCKS = 32,
    BOXES_A_CHANNEL = 8,
};
#define SLOW_SECONDS 0.1 /* a mean over this long has no hum at 50 or 60 Hz */

/* A reference adds one signal to every channel. `common` is the sum of the channels that estimates
 * that signal with the least noise. In a run with another reference, it has far more power. */
struct run {
    struct span_list quiet;
    int64_t rows;
    double power;
    double *covariance, *inverse, *common; /* over the channels that work in every run; or null */
    bool *is_dead;
};

static double block_power(const struct survey *survey, int64_t block) {
    int64_t count = 0;
    for (int64_t i = 0; i < survey->channels; i++)
        if (!block_is_still(survey, block, i))
            survey->numbers[count++] =
                survey->block_sums[block * survey->channels + i].power / survey->profiles[i].power;
    return quantile_of(survey->numbers, count, 0.5);
}

/* Takes the blocks from `first` to `end`, and keeps the quieter half. */
static enum status describe_run(const struct survey *survey, int64_t first, int64_t end,
                                struct run *run) {
    double *powers = context_doubles(survey->cx, 2 * (end - first)), *sorted = powers + end - first;
    run->quiet.each = context_alloc(survey->cx, end - first, sizeof *run->quiet.each);
    run->is_dead = context_alloc(survey->cx, survey->channels, sizeof *run->is_dead);
    if (survey->cx->arena.exhausted)
        return FAIL_MEMORY(survey->cx);
    int64_t live = 0;
    for (int64_t k = first; k < end; k++) {
        run->rows += survey->blocks.each[k].count;
        powers[k - first] = sorted[live] = block_power(survey, k);
        live += sorted[live] > 0;
    }
    run->power = quantile_of(sorted, live, 0.25);
    double median = quantile_of(sorted, live, 0.5);
    for (int64_t k = first; k < end; k++) {
        if (!(powers[k - first] > 0 && powers[k - first] <= median))
            continue;
        run->quiet.each[run->quiet.count++] = survey->blocks.each[k];
        for (int64_t i = 0; i < survey->channels; i++)
            run->is_dead[i] |= block_is_still(survey, k, i);
    }
    return survey_thin(survey, larger(MOST_BLOCKS, survey->channels), &run->quiet);
}

static enum status find_common(const struct survey *survey, const bool *is_used, double seconds,
                               struct run *run) {
    int64_t c = survey->channels;
    double *covariance, *inverse = context_doubles(survey->cx, c * c),
                        *common = context_doubles(survey->cx, c);
    bool singular;
    if (survey->cx->arena.exhausted)
        return FAIL_MEMORY(survey->cx);
    TRY(survey_covariance(survey, &run->quiet, seconds, &covariance));
    for (int64_t k = 0; k < c * c; k++) {
        int64_t i = k / c, j = k % c;
        double value = is_used[i] && is_used[j] ? covariance[k] / run->power : 0;
        /* The ridge gives an inverse to data that lack some directions. */
        inverse[k] = covariance[k] = i != j ? value : is_used[i] ? value * (1 + 1e-3) : 1;
    }
    TRY(linalg_invert(survey->cx, inverse, c, &singular));
    for (int64_t k = 0; k < c * c; k++)
        common[k / c] += is_used[k % c] ? inverse[k] : 0;
    if (!singular)
        run->covariance = covariance, run->inverse = inverse, run->common = common;
    return STATUS_OK;
}

static double power_along(const double *covariance, const double *weights, int64_t c) {
    double power = 0;
    for (int64_t i = 0; i < c; i++)
        power += weights[i] * cblas_ddot((int)c, covariance + i * c, 1, weights, 1);
    return power;
}

static bool gains_common_signal(const struct run *from, const struct run *to, int64_t c) {
    double common = power_along(to->covariance, from->common, c) /
                    power_along(from->covariance, from->common, c);
    double rest =
        (cblas_ddot((int)(c * c), from->inverse, 1, to->covariance, 1) - common) / (double)(c - 1);
    /* A channel that is flat in one run alone may be its reference, so half the evidence will do.
     */
    bool has_witness = memcmp(from->is_dead, to->is_dead, (size_t)c) != 0;
    return (has_witness ? 2 : 1) * common > OTHER_REFERENCE * fmax(rest, 1);
}

static bool differ_in_gain(const struct run *a, const struct run *b) {
    return a->power > 0 && b->power > 0 &&
           fmax(a->power / b->power, b->power / a->power) > OTHER_GAIN;
}

static bool differ_in_reference(const struct run *a, const struct run *b, int64_t c) {
    return a->common && b->common && (gains_common_signal(a, b, c) || gains_common_signal(b, a, c));
}

static void warn_of_run(const struct survey *survey, const struct run *runs, int64_t odd,
                        int64_t usual) {
    struct phrase what = {0};
    double gain = sqrt(runs[odd].power / runs[usual].power);
    if (differ_in_gain(&runs[odd], &runs[usual])) {
        phrase_add(&what,
                   "is about %.0f times %s than run %" PRId64 ", as if it had another gain or unit",
                   fmax(gain, 1 / gain), gain > 1 ? "larger" : "smaller", usual + 1);
    } else {
        phrase_add(&what, "has another reference than run %" PRId64, usual + 1);
        for (int64_t i = 0; i < survey->channels; i++)
            if (runs[odd].is_dead[i] != runs[usual].is_dead[i])
                phrase_add(
                    &what, "; channel %s is flat in run %" PRId64 ", and may be its reference",
                    channel_name(survey->rows, i).text, (runs[odd].is_dead[i] ? odd : usual) + 1);
    }
    context_warn(survey->user,
                 "run %" PRId64 " %s; %s; make the runs alike, or decompose them apart", odd + 1,
                 what.text,
                 survey->options->reject == REJECT_AUTO
                     ? "it is left out of the training, and the components may not suit it"
                     : "this will distort the components");
}

static enum status describe_runs(const struct survey *survey, struct run *runs) {
    int64_t c = survey->channels, used = 0;
    double shortest = INFINITY;
    for (int64_t first = 0, end = 0; first < survey->blocks.count; first = end) {
        int64_t run = survey_run_of(survey, survey->blocks.each[first].first);
        while (end < survey->blocks.count &&
               survey_run_of(survey, survey->blocks.each[end].first) == run)
            end++;
        TRY(describe_run(survey, first, end, &runs[run]));
        shortest = fmin(shortest, (double)runs[run].quiet.rows / survey->rate);
    }
    bool *is_used = context_alloc(survey->cx, c, sizeof *is_used);
    if (!is_used)
        return FAIL_MEMORY(survey->cx);
    for (int64_t i = 0; i < c; i++) {
        is_used[i] = channel_is_of_brain(survey->rows, i) && !channel_is_spare(survey->rows, i);
        for (int64_t run = 0; run < survey->runs; run++)
            is_used[i] &= !(runs[run].is_dead && runs[run].is_dead[i]);
        used += is_used[i];
    }
    double seconds =
        shortest > BOXES_A_CHANNEL * (double)c * SLOW_SECONDS ? SLOW_SECONDS : MAINS_SECONDS;
    for (struct run *run = runs; run < runs + survey->runs; run++)
        if (used >= 4 && run->power > 0 &&
            (double)run->quiet.rows / fmax(seconds * survey->rate, 1) > BOXES_A_CHANNEL * (double)c)
            TRY(find_common(survey, is_used, seconds, run));
    return STATUS_OK;
}

/* The usual run is the one that agrees with the most samples. */
enum status find_odd_runs(struct survey *survey, bool *found) {
    int64_t count = survey->runs, c = survey->channels, usual = 0, most = 0;
    *found = false;
    if (count < 2)
        return STATUS_OK;
    struct run *runs = context_alloc(survey->cx, count, sizeof *runs);
    if (!runs)
        return FAIL_MEMORY(survey->cx);
    TRY(describe_runs(survey, runs));
    for (int64_t a = 0; a < count && most < survey->blocks.rows; a++) {
        int64_t agreeing = 0;
        for (int64_t b = 0; b < count && runs[a].power > 0; b++)
            if (!differ_in_gain(&runs[a], &runs[b]) && !differ_in_reference(&runs[a], &runs[b], c))
                agreeing += runs[b].rows;
        if (agreeing > most)
            most = agreeing, usual = a;
    }
    *found = most > 0 && most < survey->blocks.rows;
    double quietest = runs[usual].power;
    for (int64_t run = 0; run < count; run++) {
        if (*found && (differ_in_gain(&runs[run], &runs[usual]) ||
                       differ_in_reference(&runs[run], &runs[usual], c))) {
            warn_of_run(survey, runs, run, usual);
            survey->run_gain[run] = 0;
        } else if (runs[run].power > 0) {
            quietest = fmin(quietest, runs[run].power);
        }
    }
    for (int64_t run = 0; run < count; run++)
        if (survey->run_gain[run] && runs[run].power > 0)
            survey->run_gain[run] = runs[run].power / quietest;
    for (int64_t k = 0; k < survey->rows->stretch_count; k++) {
        const struct kept_stretch stretch = survey->rows->stretches[k];
        if (survey->run_gain[survey_run_of(survey, stretch.row)] == 0)
            TRY(survey_add(survey, (struct finding){FOUND_ODD_RUN,
                                                    {stretch.row, stretch.row + stretch.count},
                                                    .channel = -1}));
    }
    return STATUS_OK;
}
