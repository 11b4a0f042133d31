#include "core/describe/description.h"

#include "base/counts.h"

#include <float.h>

static int64_t count_products(const struct signal_plan *plan) {
    return plan->ranges.count * (1 + plan->reference_count);
}

static struct signal_sums sums_alloc(struct context *cx, const struct signal_plan *plan,
                                     int64_t count) {
    return (struct signal_sums){context_doubles(cx, count * count_products(plan)),
                                context_doubles(cx, count * 2 * plan->mean_spectrum.bins),
                                context_doubles(cx, count * plan->median_spectrum.bins),
                                context_doubles(cx, count * plan->lagged.lags),
                                context_alloc(cx, count, sizeof(struct beat_tally))};
}

enum status description_begin(struct context *cx, const struct described *described,
                              struct description *description) {
    const struct timeline *timeline = &described->timeline;
    int64_t n = described->components;
    *description = (struct description){
        .of = *described,
        .measures = context_alloc(cx, n, sizeof *description->measures),
        .hints = context_alloc(cx, n, sizeof *description->hints),
        .dipoles = context_alloc(cx, n, sizeof *description->dipoles),
        .spectrum = spectrum_plan(cx, timeline),
        .time_course = time_course_plan(cx, timeline),
    };
    TRY(references_prepare(cx, described->references, timeline, described->highpass,
                           &description->references));
    TRY(scalp_find(cx, timeline->recording, described->mixing, n, &description->scalp));
    TRY(labels_plan(cx, &description->scalp, described->deviations, timeline,
                    &description->labelling));
    struct signal_plan *plan = &description->plan;
    *plan = (struct signal_plan){description->time_course.ranges, description->references.signals,
                                 description->references.count,
                                 .mean_spectrum = description->spectrum.fourier};
    pulse_plan(cx, timeline, plan);
    if (!description->labelling.refusal) {
        plan->median_spectrum = description->labelling.features.spectrum;
        plan->lagged = description->labelling.features.lagged;
    }
    description->totals = sums_alloc(cx, plan, n);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static void add_rows(double *totals, const double *sums, int64_t first, int64_t count,
                     int64_t columns) {
    for (int64_t i = 0; i < count * columns; i++)
        totals[first * columns + i] += sums[i];
}

static void add_group(const struct signal_sums *totals, const struct signal_plan *plan,
                      const struct signal_sums *sums, int64_t first, int64_t count) {
    int64_t bins = plan->median_spectrum.bins;
    add_rows(totals->products, sums->products, first, count, count_products(plan));
    add_rows(totals->powers, sums->powers, first, count, INT64_C(2) * plan->mean_spectrum.bins);
    add_rows(totals->lags, sums->lags, first, count, plan->lagged.lags);
    for (int64_t i = 0; i < count * bins; i++)
        totals->medians[first * bins + i] +=
            (double)plan->median_spectrum.windows.count * log(fmax(sums->medians[i], FLT_MIN));
    for (int64_t k = 0; k < count; k++) {
        totals->beats[first + k].steady_seconds += sums->beats[k].steady_seconds;
        totals->beats[first + k].steady_intervals += sums->beats[k].steady_intervals;
        totals->beats[first + k].judged_seconds += sums->beats[k].judged_seconds;
    }
}

enum status description_add(struct description *description, struct trainer *trainer,
                            int64_t first_row) {
    struct context *cx = trainer->cx;
    int64_t n = description->of.components;
    const struct signal_plan plan = signal_plan_part(
        cx, &description->plan, description->of.timeline.rows, first_row, trainer->samples);
    struct signals *signals;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(trainer->ops->open_signals(trainer, &plan, &signals));
    const struct signal_sums sums = sums_alloc(cx, &plan, signals->most);
    float *buffer = context_alloc(cx, description->time_course.excerpt_length, sizeof *buffer);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t first = 0; first < n; first += signals->most) {
        int count = (int)smaller(signals->most, n - first);
        TRY(context_check_stop(cx));
        TRY(signals->ops->measure(signals, description->of.weights + first * n, count, &sums));
        add_group(&description->totals, &plan, &sums, first, count);
        for (int k = 0; k < count; k++)
            TRY(excerpt_update(&description->time_course, signals, k, plan.ranges,
                               sums.products + k * count_products(&plan), 1 + plan.reference_count,
                               buffer, &description->measures[first + k].excerpt));
    }
    description->mean_windows += plan.mean_spectrum.windows.count;
    description->median_windows += plan.median_spectrum.windows.count;
    return STATUS_OK;
}

static void finish_measures(const struct description *description, int64_t k) {
    const struct described *of = &description->of;
    const struct signal_plan *plan = &description->plan;
    const double *products = description->totals.products + k * count_products(plan);
    struct component_measures *own = &description->measures[k];
    int64_t parts = description->time_course.parts, columns = 1 + plan->reference_count;
    double means[1 + MOST_REFERENCES] = {0};
    for (int64_t i = 0; i < parts * columns; i++)
        means[i % columns] += products[i] / (double)of->timeline.rows;
    double variance = means[0];
    for (int r = 0; r < plan->reference_count; r++)
        own->correlation[r] = means[1 + r] / sqrt(variance);
    for (int64_t part = 0; part < parts; part++) {
        int64_t rows = plan->ranges.each[part].end - plan->ranges.each[part].first;
        own->variance_over_time[part] =
            rows > 0 ? products[part * columns] / (double)rows / variance : NAN;
    }
    spectrum_estimate(&description->spectrum,
                      description->totals.powers + k * 2 * plan->mean_spectrum.bins,
                      (double)description->mean_windows, variance, &own->spectrum);
    own->spectral = spectrum_figures(&description->spectrum, of->timeline.rate, &own->spectrum);
    own->pulse = pulse_of(&description->totals.beats[k]);
    own->map = map_shape_measure(of->timeline.recording, of->mixing + k, of->components);
    own->variance_share = of->variance_shares[k];
}

enum status description_finish(struct description *description, struct trainer *trainer) {
    struct context *cx = trainer->cx;
    const struct signal_sums *totals = &description->totals;
    int64_t n = description->of.components;
    for (int64_t k = 0; k < n; k++) {
        finish_measures(description, k);
        description->hints[k] = hints_find(cx, description->of.timeline.recording,
                                           &description->references, &description->measures[k]);
    }
    if (!description->scalp.refusal)
        TRY(dipoles_fit(cx, &description->scalp, description->dipoles));
    if (!description->labelling.refusal) {
        for (int64_t i = 0; i < n * description->plan.median_spectrum.bins; i++)
            totals->medians[i] /= (double)description->median_windows;
        TRY(labels_finish(trainer, totals->medians, totals->lags, &description->labelling));
    }
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
