/* A rule with fixed signs cannot separate a sub-Gaussian source that it takes for super-Gaussian.
 * It leaves a sub-Gaussian component or, more often, spreads the source over several that are
 * nearly Gaussian. So those are searched for their least peaked mixture. */
#include "core/examination.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "core/activations.h"
#include "core/shuffle.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>

enum { DRAWN_SAMPLES = 8192, PIECE_SAMPLES = 256 };
enum { MOST_SEARCHED = 24, STARTS = 6, STEPS = 25 };

#define NEARLY_GAUSSIAN 0.5 /* excess kurtosis, as are the next two */
#define PLAINLY_SUB_GAUSSIAN (-0.3)
#define SUB_GAUSSIAN_MIXTURE (-0.6) /* lower, because a search flatters */

/* The activations of a few thousand samples from all over the recording. */
struct draw {
    const struct data *data;
    const struct decomposition *result;
    int64_t count;
    double *activations; /* count x components */
    double *centred;     /* a piece for each worker */
};

/* One sample from each of equal stretches, at random so that no hum keeps step with them. */
static int64_t drawn_sample(int64_t number, int64_t drawn, int64_t samples) {
    int64_t first = number * samples / drawn, end = (number + 1) * samples / drawn;
    uint32_t words[4];
    philox4x32_10((uint32_t[4]){(uint32_t)number}, (uint32_t[2]){0}, words);
    return first + words[0] % (end - first);
}

static void draw_piece(void *shared, int64_t piece, int worker) {
    const struct draw *draw = shared;
    const struct decomposition *result = draw->result;
    int64_t c = result->channels, n = result->components, first = piece * PIECE_SAMPLES;
    int64_t count = smaller(PIECE_SAMPLES, draw->count - first);
    double *centred = draw->centred + c * PIECE_SAMPLES * worker;
    for (int64_t t = 0; t < count; t++)
        fetch_centred(draw->data, result->mean,
                      drawn_sample(first + t, draw->count, result->samples), 1, centred + t * c);
    unmix_samples(result->unmixing, n, c, centred, count, draw->activations + first * n);
}

static enum status draw_activations(struct context *cx, struct draw *draw) {
    const struct decomposition *result = draw->result;
    int workers = parallel_share(cx);
    draw->count = smaller(DRAWN_SAMPLES, result->samples);
    draw->activations = context_doubles(cx, draw->count * result->components);
    draw->centred = context_doubles(cx, result->channels * PIECE_SAMPLES * workers);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    parallel_for(workers, 1 + (draw->count - 1) / PIECE_SAMPLES, draw_piece, draw);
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

/* Standardised activations of nearly Gaussian components. Even samples steer the search, and odd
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
    int64_t n = draw->result->components, chosen[MOST_SEARCHED];
    *search = (struct search){.half = (int)(draw->count / 2)};
    while (search->width < MOST_SEARCHED && kurtosis[least_of(kurtosis, n)] < NEARLY_GAUSSIAN) {
        chosen[search->width] = least_of(kurtosis, n);
        kurtosis[chosen[search->width++]] = INFINITY;
    }
    search->values = context_doubles(cx, draw->count * search->width);
    search->projected = context_doubles(cx, search->half);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int k = 0; k < search->width; k++) {
        double scale = 1 / sqrt(draw->result->covariance[chosen[k] * (n + 1)]);
        for (int64_t t = 0; t < draw->count; t++)
            search->values[t * search->width + k] = scale * draw->activations[t * n + chosen[k]];
    }
    return STATUS_OK;
}

static void warn(struct context *cx, bool extended, int64_t component, double kurtosis) {
    context_warn(cx,
                 "the data hold sub-Gaussian sources, such as mains hum (kurtosis %.1f, in "
                 "component %" PRId64 " or spread over its like), which %s cannot separate; use "
                 "'extended 1'",
                 kurtosis, component + 1, extended ? "fixed signs" : "the logistic rule");
}

enum status warn_of_sub_gaussian_sources(struct context *cx, bool extended, const struct data *data,
                                         const struct decomposition *result) {
    int64_t n = result->components;
    struct draw draw = {.data = data, .result = result};
    TRY(draw_activations(cx, &draw));
    double *kurtosis = context_doubles(cx, n);
    if (!kurtosis)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < n; k++)
        kurtosis[k] =
            result->signs[k] < 0 ? INFINITY : kurtosis_of(draw.activations + k, draw.count, n);
    int64_t flattest = least_of(kurtosis, n);
    if (is_below(kurtosis[flattest], PLAINLY_SUB_GAUSSIAN, draw.count)) {
        warn(cx, extended, flattest, kurtosis[flattest]);
        return STATUS_OK;
    }
    struct search search;
    TRY(gather(cx, &draw, kurtosis, &search));
    for (int start = 0; start < smaller(STARTS, search.width); start++) {
        double found = least_kurtosis_from(&search, start);
        if (is_below(found, SUB_GAUSSIAN_MIXTURE, search.half)) {
            warn(cx, extended, flattest, found);
            break;
        }
    }
    return STATUS_OK;
}
