#include "report/measures/spectrum.h"

#include "base/counts.h"

#include <kiss_fftr.h>
#include <math.h>

enum { LEAST_WINDOW = 16, MOST_WINDOW = 1 << 16, WINDOW_WITHOUT_RATE = 2 * (MOST_BINS - 1) };
#define HIGHEST_HZ 100.0
#define COARSEST_STEP_HZ 2.6 /* beyond which a band holds too few bins for a figure */

struct spectrum_scratch {
    kiss_fftr_cfg transform;
    float *windowed;
    kiss_fft_cpx *coefficients;
};

/* KISS FFT is quick only at even sizes with small factors. */
static int choose_window(const struct timeline *timeline) {
    double wanted = timeline->sample_rate > 0 ? timeline->sample_rate : WINDOW_WITHOUT_RATE;
    int window = kiss_fftr_next_fast_size_real((int)fmin(fmax(wanted, LEAST_WINDOW), MOST_WINDOW));
    while (window >= LEAST_WINDOW &&
           (window > timeline->longest_kept || window != kiss_fftr_next_fast_size_real(window)))
        window -= 2;
    return window >= LEAST_WINDOW ? window : 0;
}

enum status spectrum_plan(struct context *cx, const struct timeline *timeline, int workers,
                          struct spectrum_plan *plan) {
    int window = choose_window(timeline);
    *plan = (struct spectrum_plan){.window = window};
    if (window == 0)
        return STATUS_OK;
    plan->step = (timeline->sample_rate > 0 ? timeline->sample_rate : 1) / window;
    plan->bins = (int)fmin(fmax(1 + HIGHEST_HZ / plan->step, LEAST_WINDOW),
                           (double)smaller(MOST_BINS, window / 2 + 1));
    plan->taper = context_alloc(cx, window, sizeof *plan->taper);
    plan->scratch = context_alloc(cx, workers, sizeof *plan->scratch);
    size_t bytes = 0;
    kiss_fftr_alloc(window, 0, NULL, &bytes);
    for (int w = 0; w < workers && !cx->arena.exhausted; w++)
        plan->scratch[w] = (struct spectrum_scratch){
            kiss_fftr_alloc(window, 0, context_alloc(cx, 1, bytes), &bytes),
            context_alloc(cx, window, sizeof(float)),
            context_alloc(cx, window / 2 + 1, sizeof(kiss_fft_cpx)),
        };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int t = 0; t < window; t++)
        plan->taper[t] = (float)(0.5 - 0.5 * cos(2 * M_PI * t / window));
    return STATUS_OK;
}

static void add_window(const struct spectrum_plan *plan, const struct spectrum_scratch *scratch,
                       const float *signal, double *sums, double *squares) {
#pragma omp simd
    for (int t = 0; t < plan->window; t++)
        scratch->windowed[t] = signal[t] * plan->taper[t];
    kiss_fftr(scratch->transform, scratch->windowed, scratch->coefficients);
    for (int bin = 0; bin < plan->bins; bin++) {
        double real = scratch->coefficients[bin].r, imaginary = scratch->coefficients[bin].i;
        double power = real * real + imaginary * imaginary;
        sums[bin] += power;
        squares[bin] += power * power;
    }
}

void spectrum_measure(const struct spectrum_plan *plan, const struct timeline *timeline, int worker,
                      const float *signal, struct spectrum_estimate *estimate) {
    double *density = estimate->density, squares[MOST_BINS] = {0};
    double windows = 0, taper_squares = 0.375 * plan->window;
    for (int64_t i = 0; i < timeline->kept.count && plan->window > 0; i++) {
        struct span piece = timeline->kept.items[i];
        for (int64_t t = piece.first; t + plan->window <= piece.end; t += plan->window / 2) {
            add_window(plan, &plan->scratch[worker], signal + t, density, squares);
            windows++;
        }
    }
    for (int bin = 0; bin < plan->bins; bin++) {
        double sides = bin == 0 || 2 * bin == plan->window ? 1 : 2;
        /* A few windows may agree by chance, but Gaussian noise varies at least this much. */
        double variance =
            fmax(squares[bin] / (density[bin] * density[bin]) - 1 / windows, 1 / windows);
        estimate->error_db[bin] = 10 / M_LN10 * sqrt(variance);
        density[bin] *= sides / (windows * taper_squares * plan->window * plan->step);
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
    const struct spectrum spectrum = {estimate->density, estimate->error_db, plan->bins,
                                      plan->step};
    if (!(sample_rate > 0) || plan->window == 0 || plan->step > COARSEST_STEP_HZ)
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
