#include "core/describe/spectrum.h"

#include "base/counts.h"

enum { LEAST_WINDOW = 16, MOST_WINDOW = 1 << 16, WINDOW_WITHOUT_RATE = 2 * (MOST_BINS - 1) };
#define HIGHEST_HZ 100.0
#define COARSEST_STEP_HZ 2.6 /* beyond which a band holds too few bins for a figure */

/* An even number of samples. */
static int choose_window(const struct timeline *timeline) {
    double wanted = timeline->rate > 0 ? timeline->rate : WINDOW_WITHOUT_RATE;
    int64_t longest = 0;
    for (int64_t i = 0; i < timeline->stretch_count; i++)
        longest = larger(longest, timeline->stretches[i].count);
    return (int)smaller((int64_t)fmin(fmax(wanted, LEAST_WINDOW), MOST_WINDOW) + 1, longest) / 2 *
           2;
}

struct spectrum_plan spectrum_plan(struct context *cx, const struct timeline *timeline) {
    int window = choose_window(timeline);
    if (window < LEAST_WINDOW)
        return (struct spectrum_plan){.step = NAN};
    struct spectrum_plan plan = {window,
                                 .step = (timeline->rate > 0 ? timeline->rate : 1) / window};
    int bins = (int)fmin(fmax(1 + HIGHEST_HZ / plan.step, LEAST_WINDOW),
                         (double)smaller(MOST_BINS, window / 2 + 1));
    /* A Hann window is zero at its first sample, and symmetric without it. */
    struct windows windows =
        windows_over(cx, timeline_stretches(cx, timeline, timeline->rows), window, false);
    int64_t *starts = context_alloc(cx, windows.count, sizeof *starts);
    for (int64_t w = 0; starts && w < windows.count; w++)
        starts[w] = windows.starts[w] + 1;
    plan.fourier = fourier_plan_for(cx, (struct windows){starts, windows.count, window - 1},
                                    (struct fourier_shape){0, bins, window, window, .pedestal = 0},
                                    &plan.taper_squares);
    return plan;
}

void spectrum_estimate(const struct spectrum_plan *plan, const double *sums_and_squares,
                       double windows, double variance, struct spectrum_estimate *estimate) {
    for (int64_t bin = 0; bin < plan->fourier.bins; bin++) {
        double sum = sums_and_squares[2 * bin], squares = sums_and_squares[2 * bin + 1];
        double sides = bin == 0 || 2 * bin == plan->window ? 1 : 2;
        /* A few windows may agree by chance, but Gaussian noise varies at least this much. */
        double spread = fmax(squares / (sum * sum) - 1 / windows, 1 / windows);
        estimate->error_db[bin] = 10 / M_LN10 * sqrt(spread);
        estimate->density[bin] =
            sides * sum / (variance * windows * plan->taper_squares * plan->window * plan->step);
    }
}

struct spectrum {
    const double *density, *error_db;
    int bins;
    double step;
};

struct band {
    double sum, sum_of_db, bins;
};

/* All NaN unless the spectrum reaches `high`. */
static struct band band_of(const struct spectrum *spectrum, double low, double high) {
    struct band band = {0};
    if (high > (spectrum->bins - 1) * spectrum->step)
        return (struct band){NAN, NAN, NAN};
    for (int bin = (int)ceil(low / spectrum->step); bin * spectrum->step <= high; bin++) {
        band.sum += spectrum->density[bin];
        band.sum_of_db += 10 * log10(spectrum->density[bin]);
        band.bins++;
    }
    return band;
}

/* A mean of decibels, which a narrow peak hardly moves. */
static double level_db(const struct spectrum *spectrum, double low, double high) {
    struct band band = band_of(spectrum, low, high);
    return band.sum_of_db / band.bins;
}

/* The variance in a peak, above the higher of its flanks. */
static double peak_share(const struct spectrum *spectrum, double hz) {
    double half = 2 * fmax(spectrum->step, 1);
    struct band peak = band_of(spectrum, hz - half, hz + half);
    double flank_db = fmax(level_db(spectrum, hz - 2.5 * half, hz - 1.25 * half),
                           level_db(spectrum, hz + 1.25 * half, hz + 2.5 * half));
    double share = (peak.sum - peak.bins * pow(10, flank_db / 10)) * spectrum->step;
    return share < 0 ? 0 : share > 1 ? 1 : share;
}

/* A peak stands above the lowest level on either side, within an octave. */
static void find_rhythm(const struct spectrum *spectrum, struct spectral_figures *figures) {
    const double *density = spectrum->density;
    for (int bin = (int)ceil(7 / spectrum->step);
         bin * spectrum->step <= 14 && 2 * bin < spectrum->bins; bin++) {
        double below = density[bin], above = density[bin];
        for (int other = bin / 2; other < bin; other++)
            below = fmin(below, density[other]);
        for (int other = bin; other <= 2 * bin; other++)
            above = fmin(above, density[other]);
        double db = 10 * log10(density[bin] / fmax(below, above));
        if (isnan(figures->rhythm_db) || db > figures->rhythm_db) {
            figures->rhythm_db = db;
            figures->rhythm_error_db = spectrum->error_db[bin];
            figures->rhythm_hz = db > 0 ? bin * spectrum->step : NAN;
        }
    }
}

struct spectral_figures spectrum_figures(const struct spectrum_plan *plan, double sample_rate,
                                         const struct spectrum_estimate *estimate) {
    struct spectral_figures figures = {NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    const struct spectrum spectrum = {estimate->density, estimate->error_db, plan->fourier.bins,
                                      plan->step};
    if (!(sample_rate > 0) || plan->fourier.bins == 0 || plan->step > COARSEST_STEP_HZ)
        return figures;
    double slow = band_of(&spectrum, 0, 5).sum * plan->step;
    figures.slow_share = slow > 1 ? 1 : slow;
    figures.fast_db = level_db(&spectrum, 25, 45) - level_db(&spectrum, 5, 15);
    double at_50 = peak_share(&spectrum, 50), at_60 = peak_share(&spectrum, 60);
    figures.line_share = fmax(at_50, at_60);
    figures.line_hz = at_60 > at_50 ? 60 : at_50 > 0 ? 50 : NAN;
    find_rhythm(&spectrum, &figures);
    return figures;
}
