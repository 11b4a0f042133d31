#include "core/describe/label_features.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "core/describe/map_shape.h"

#include <stdlib.h>

#define LARGEST_FEATURE 0.99
#define LEAST_SECONDS 0.25 /* of an epoch */
#define NOTCH_DB 5.0
#define SAME_PLACE 1e-6
enum { FEATURE_RATE = 100, MOST_RATE = 100000, MOST_LAG_WINDOW = 1 << 22 };
enum { LONG_SECONDS = 5, LAG_WINDOW_SECONDS = 3, RESAMPLER_LOBES = 10, KAISER_BETA = 5 };

/* Each epoch of which nothing was left out. A continuous recording is one range, across its breaks
 * and gaps, as in EEGLAB. */
static struct sample_ranges find_ranges(struct context *cx, const struct timeline *timeline) {
    int64_t epochs = larger(1, timeline->recording->epochs), count = 0;
    int64_t frames = timeline->recording->samples / epochs;
    struct sample_range *each = context_alloc(cx, epochs, sizeof *each);
    for (int64_t epoch = 0; each && epoch < epochs; epoch++) {
        each[count] = (struct sample_range){timeline_row(timeline, epoch * frames),
                                            timeline_row(timeline, (epoch + 1) * frames)};
        count += epochs == 1 || each[count].end - each[count].first == frames;
    }
    return (struct sample_ranges){each, count};
}

static double bessel_i0(double x) {
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-17 * sum; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

/* MATLAB's `resample`: a sinc under a Kaiser window. */
static void plan_resampler(struct context *cx, int rate, struct feature_plan *plan) {
    int common = FEATURE_RATE;
    while (FEATURE_RATE % common || rate % common)
        common--;
    plan->up = FEATURE_RATE / common;
    plan->down = rate / common;
    int reach = RESAMPLER_LOBES * plan->down;
    double sum = 0, *taps = plan->resampler = context_doubles(cx, reach + 1);
    for (int j = 0; taps && j <= reach; j++) {
        double x = M_PI * j / plan->down, across = (double)j / reach;
        taps[j] = (j ? sin(x) / x : 1) * bessel_i0(KAISER_BETA * sqrt(1 - across * across));
        sum += j ? 2 * taps[j] : taps[j];
    }
    for (int j = 0; taps && j <= reach; j++)
        taps[j] *= plan->up / sum;
}

struct feature_plan feature_plan(struct context *cx, const struct timeline *timeline) {
    double rate = timeline->rate;
    if (!(rate > 0))
        return (struct feature_plan){.refusal = "the sample rate is unknown; give it with srate"};
    if (rate < FEATURE_RATE || rate > MOST_RATE)
        return (struct feature_plan){
            .refusal = context_format(cx, "the sample rate is %g Hz, and ICLabel needs %d to %d",
                                      rate, FEATURE_RATE, MOST_RATE)};
    struct sample_ranges ranges = find_ranges(cx, timeline);
    int64_t length = ranges.count ? ranges.each->end - ranges.each->first : 0;
    if ((double)length < LEAST_SECONDS * rate)
        return (struct feature_plan){
            .refusal = "ICLabel needs whole epochs of at least a quarter of a second"};

    struct feature_plan plan = {.rate = rate};
    int second = (int)rate, window = (int)smaller(length, second);
    const struct fourier_shape hamming = {1, (int)smaller(FEATURE_VALUES, second / 2), window,
                                          window - 1, .pedestal = 0.08};
    plan.spectrum =
        fourier_plan_for(cx, windows_over(cx, ranges, window, true), hamming, &plan.taper_squares);
    plan.allows_for_overlap =
        timeline->recording->epochs <= 1 && (double)length > LONG_SECONDS * rate;
    window = (int)(plan.allows_for_overlap ? (int64_t)(LAG_WINDOW_SECONDS * rate)
                                           : smaller(length, MOST_LAG_WINDOW));
    plan.lagged = lag_plan_for(cx, windows_over(cx, ranges, window, true), second + 1);
    plan_resampler(cx, second, &plan);
    return plan;
}

static void scale_largest(const double *values, int64_t count, int64_t stride, float *scaled) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i * stride]));
    for (int64_t i = 0; i < count; i++)
        scaled[i] = (float)(LARGEST_FEATURE * values[i * stride] / largest);
}

/* The decibels are 20 log10 of a power, and are scaled without a shift: so the unit matters. */
void feature_spectrum(const struct feature_plan *plan, const double *log_medians, double microvolts,
                      float values[FEATURE_VALUES]) {
    int bins = plan->spectrum.bins;
    double levels[FEATURE_VALUES];
    for (int k = 0; k < FEATURE_VALUES; k++) {
        int bin = k < bins ? k : bins - 1;
        double sides = bin + 1 == (int)plan->rate / 2 ? 1 : 2;
        double scale = sides * microvolts * microvolts / (plan->rate * plan->taper_squares);
        levels[k] = 20 / M_LN10 * (log_medians[bin] + log(scale));
    }
    for (int hz = 50; hz <= 60; hz += 10) /* undoes a notch filter */
        if (fmin(levels[hz - 2], levels[hz]) - levels[hz - 1] > NOTCH_DB)
            levels[hz - 1] = (levels[hz - 2] + levels[hz]) / 2;
    scale_largest(levels, FEATURE_VALUES, 1, values);
}

/* Lags beyond the ends count as zero, and the ripple from that belongs to the feature. */
void feature_autocorrelation(const struct feature_plan *plan, const double *lag_sums,
                             float values[FEATURE_VALUES]) {
    int64_t reach = (int64_t)RESAMPLER_LOBES * plan->down, window = plan->lagged.windows.length;
    for (int64_t m = 1; m <= FEATURE_VALUES; m++) {
        int64_t middle = m * plan->down;
        int64_t last = smaller((middle + reach) / plan->up, plan->lagged.lags - 1);
        double sum = 0;
        for (int64_t lag = (larger(middle - reach, 0) + plan->up - 1) / plan->up; lag <= last;
             lag++)
            sum += plan->resampler[llabs(middle - lag * plan->up)] * lag_sums[lag] *
                   (plan->allows_for_overlap ? (double)window / (double)(window - lag) : 1);
        values[m - 1] = (float)(LARGEST_FEATURE * sum / lag_sums[0]);
    }
}

/* The kernel of a biharmonic spline (Sandwell, 1987). */
static double green(struct flat_position a, struct flat_position b) {
    double squared =
        (a.right - b.right) * (a.right - b.right) + (a.front - b.front) * (a.front - b.front);
    return squared > 0 ? squared * (0.5 * log(squared) - 1) : 0;
}

/* Shrinks the electrodes into the image, and averages those that share a place. Returns how many
 * places there are. */
static int64_t find_sites(const struct scalp *scalp, struct flat_position *sites, double *shares,
                          double *maps) {
    int64_t count = 0, n = scalp->components;
    double reach = 0.5;
    for (int64_t i = 0; i < scalp->electrodes; i++) {
        struct flat_position at = position_flatten(&scalp->positions[i]);
        reach = fmin(1, fmax(reach, 1.02 * hypot(at.right, at.front)));
    }
    for (int64_t i = 0; i < scalp->electrodes; i++) {
        struct flat_position at = position_flatten(&scalp->positions[i]);
        int64_t site = 0;
        sites[count] = at = (struct flat_position){at.right * 0.5 / reach, at.front * 0.5 / reach};
        while (fabs(sites[site].right - at.right) + fabs(sites[site].front - at.front) > SAME_PLACE)
            site++;
        count += site == count;
        shares[site]++;
        for (int64_t k = 0; k < n; k++)
            maps[site * n + k] += (scalp->maps[i * n + k] - maps[site * n + k]) / shares[site];
    }
    return count;
}

/* Rows run from the back to the front, and columns from left to right. */
enum status feature_images(struct context *cx, const struct scalp *scalp, float *images,
                           const char **refusal) {
    int64_t most = scalp->electrodes, n = scalp->components;
    struct flat_position *sites = context_alloc(cx, most, sizeof *sites);
    double *shares = context_doubles(cx, most), *maps = context_doubles(cx, most * n);
    double *system = context_doubles(cx, most * most), *weights = context_doubles(cx, most * n);
    double *terms = context_doubles(cx, IMAGE_PIXELS * most);
    double *pixels = context_doubles(cx, IMAGE_PIXELS * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    int64_t count = find_sites(scalp, sites, shares, maps);
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j < i; j++)
            system[i * count + j] = system[j * count + i] = green(sites[i], sites[j]);
    bool singular;
    TRY(linalg_invert(cx, system, count, &singular));
    *refusal = singular ? "too many electrodes have the same location to draw a map" : NULL;
    if (singular)
        return STATUS_OK;
    for (int64_t pixel = 0; pixel < IMAGE_PIXELS; pixel++) {
        int64_t row = pixel / IMAGE_SIDE, column = pixel % IMAGE_SIDE;
        struct flat_position at = {(double)column / (IMAGE_SIDE - 1) - 0.5,
                                   (double)row / (IMAGE_SIDE - 1) - 0.5};
        if (hypot(at.right, at.front) <= 0.5)
            for (int64_t i = 0; i < count; i++)
                terms[pixel * count + i] = green(at, sites[i]);
    }
    linalg_multiply(weights, system, maps, count, count, n);
    linalg_multiply(pixels, terms, weights, IMAGE_PIXELS, count, n);
    for (int64_t k = 0; k < n; k++)
        scale_largest(pixels + k, IMAGE_PIXELS, n, images + k * IMAGE_PIXELS);
    return STATUS_OK;
}
