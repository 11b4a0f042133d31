/* A rule with fixed signs cannot separate a sub-Gaussian source that it takes for super-Gaussian.
 * It leaves a sub-Gaussian component or, more often, spreads the source over several. So the
 * least peaked components are searched for their least peaked mixture. */
#include "solvers/sub_gaussian.h"

#include "base/counts.h"
#include "core/shuffle.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { DRAWN_SAMPLES = 8192, STRETCHES = 256, MOST_STRETCH_VALUES = 1 << 17 };
enum { MOST_SEARCHED = 24, STARTS = 8, STEPS = 25 };

#define PLAINLY_SUB_GAUSSIAN (-0.3) /* excess kurtosis, as is the next */
#define SUB_GAUSSIAN_MIXTURE (-0.6) /* lower, because a search flatters */

/* The activations of a few thousand samples from all over the recording. */
struct draw {
    int64_t count, components;
    double *activations; /* count x components */
};

/* One sample from each of equal stretches, at random so that no hum keeps step with them. */
static int64_t drawn_sample(int64_t number, int64_t drawn, int64_t samples) {
    int64_t first = number * samples / drawn, end = (number + 1) * samples / drawn;
    uint32_t words[4];
    philox4x32_10((uint32_t[4]){(uint32_t)number}, (uint32_t[2]){0}, words);
    return first + words[0] % (end - first);
}

/* A back end projects neighbouring samples together, and neighbours are alike. So each stretch is
 * projected for as long as is cheap, and a few of its samples are kept. */
static enum status draw_activations(struct trainer *trainer, const double *weights,
                                    struct draw *draw) {
    int64_t n = trainer->width, samples = trainer->samples;
    int64_t stretches = samples > DRAWN_SAMPLES ? STRETCHES : 1, spacing = samples / stretches;
    int64_t each = smaller(spacing, DRAWN_SAMPLES / stretches);
    int64_t length = larger(each, smaller(spacing, MOST_STRETCH_VALUES / n));
    *draw = (struct draw){stretches * each, n, context_doubles(trainer->cx, stretches * each * n)};
    double *projected = context_doubles(trainer->cx, length * n);
    if (trainer->cx->arena.exhausted)
        return FAIL_MEMORY(trainer->cx);
    for (int64_t k = 0; k < stretches; k++) {
        TRY(trainer->ops->project(trainer, weights, k * spacing, length, projected));
        for (int64_t t = k * each; t < (k + 1) * each; t++) {
            int64_t row = drawn_sample(t, draw->count, stretches * length) - k * length;
            memcpy(draw->activations + t * n, projected + row * n, (size_t)n * sizeof(double));
        }
    }
    return STATUS_OK;
}

static double kurtosis_of(const double *values, int64_t count, int64_t stride) {
    double squares = 0, fourths = 0;
    for (int64_t t = 0; t < count; t++) {
        double square = values[t * stride] * values[t * stride];
        squares += square;
        fourths += square * square;
    }
    return (double)count * fourths / (squares * squares) - 3;
}

static bool is_below(double kurtosis, double limit, int64_t count) {
    return kurtosis < fmin(limit, -3 * sqrt(24 / (double)count)); /* three standard errors */
}

/* Standardised activations of some components. Even samples steer the search, and odd
 * ones judge what it finds. */
struct search {
    int width, half;
    double *values;    /* samples x width */
    double *projected; /* half */
};

static void project(const struct search *search, const double *direction, int64_t parity) {
    cblas_dgemv(CblasRowMajor, CblasNoTrans, search->half, search->width, 1,
                search->values + parity * search->width, 2 * search->width, direction, 1, 0,
                search->projected, 1);
}

/* Climbs the mean of |y|, which at unit variance is largest for the flattest density. Leaving out
 * part of the step that points along the direction itself makes the climb several times faster. */
static double least_kurtosis_from(const struct search *search, int start) {
    double direction[MOST_SEARCHED] = {0};
    direction[start] = 1;
    for (int step = 0; step < STEPS; step++) {
        project(search, direction, 0);
        for (int t = 0; t < search->half; t++)
            search->projected[t] = copysign(1, search->projected[t]);
        cblas_dgemv(CblasRowMajor, CblasTrans, search->half, search->width, 1.0 / search->half,
                    search->values, 2 * search->width, search->projected, 1, -0.7, direction, 1);
        cblas_dscal(search->width, 1 / cblas_dnrm2(search->width, direction, 1), direction, 1);
    }
    project(search, direction, 1);
    return kurtosis_of(search->projected, search->half, 1);
}

static int64_t least_of(const double *values, int64_t count) {
    int64_t least = 0;
    for (int64_t k = 1; k < count; k++)
        least = values[k] < values[least] ? k : least;
    return least;
}

/* Takes the least peaked components first, and spends `kurtosis`. */
static enum status gather(struct context *cx, const struct draw *draw, double *kurtosis,
                          struct search *search) {
    int64_t n = draw->components, chosen[MOST_SEARCHED];
    *search = (struct search){.half = (int)(draw->count / 2)};
    while (search->width < MOST_SEARCHED && isfinite(kurtosis[least_of(kurtosis, n)])) {
        chosen[search->width] = least_of(kurtosis, n);
        kurtosis[chosen[search->width++]] = INFINITY;
    }
    search->values = context_doubles(cx, draw->count * search->width);
    search->projected = context_doubles(cx, search->half);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int k = 0; k < search->width; k++) {
        double scale = sqrt((double)draw->count) /
                       cblas_dnrm2((int)draw->count, draw->activations + chosen[k], (int)n);
        for (int64_t t = 0; t < draw->count; t++)
            search->values[t * search->width + k] = scale * draw->activations[t * n + chosen[k]];
    }
    return STATUS_OK;
}

enum status sub_gaussian_find(struct trainer *trainer, const struct trained *trained,
                              struct unseparated_source *source) {
    int64_t n = trainer->width;
    struct draw draw;
    TRY(draw_activations(trainer, trained->weights, &draw));
    double *kurtosis = context_doubles(trainer->cx, n);
    if (!kurtosis)
        return FAIL_MEMORY(trainer->cx);
    for (int64_t k = 0; k < n; k++)
        kurtosis[k] =
            trained->signs[k] < 0 ? INFINITY : kurtosis_of(draw.activations + k, draw.count, n);
    source->trained_row = least_of(kurtosis, n);
    source->was_found = is_below(kurtosis[source->trained_row], PLAINLY_SUB_GAUSSIAN, draw.count);
    if (source->was_found)
        return STATUS_OK;
    struct search search;
    TRY(gather(trainer->cx, &draw, kurtosis, &search));
    for (int start = 0; start < smaller(STARTS, search.width) && !source->was_found; start++)
        source->was_found =
            is_below(least_kurtosis_from(&search, start), SUB_GAUSSIAN_MIXTURE, search.half);
    return STATUS_OK;
}
