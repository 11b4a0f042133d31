/* Noise that fills many directions at once, and so takes components from the sources. */
#include "core/screen/survey.h"

#define DISTINCT 1.25 /* in level; the halves of a steady recording lie closer */
#define HISS 1.6      /* times the share of a channel's variance that is its own */
enum { LONG_GROUP = 16, SHORT_GROUP = 3 /* windows */ };
enum { ROUNDS = 8, LEAST_WINDOWS = 32, LEAST_ROWS_A_CHANNEL = 12, MOST_OVER_LEAST = 8 };

static enum status take(struct survey *survey, int64_t first, int64_t last, struct finding burst) {
    burst.directions = smaller(range_length(burst.rows), survey->watched);
    memset(survey->is_taken + first, true, (size_t)(last + 1 - first));
    return survey_add(survey, burst);
}

/* Whether a window holds the first or last few samples of the burst in its neighbour. */
static bool is_fringe(const struct survey *survey, int64_t window, int64_t neighbour) {
    const struct window_sums *sums = survey->window_sums;
    return window_is_joined(survey, larger(window, neighbour)) &&
           sums[window].peak > fmaxf(sums[neighbour].peak / 16, FAINT * survey->usual_peak);
}

static enum status find_bursts(struct survey *survey) {
    for (int64_t first = 0, last; first < survey->windows.count; first = last + 1) {
        double sum = window_broad_energy(survey, last = first);
        while (sum > BURST_EDGE && window_is_joined(survey, last + 1) &&
               window_broad_energy(survey, last + 1) > BURST_EDGE)
            sum += window_broad_energy(survey, ++last);
        if (sum <= BURST * (double)(last + 1 - first))
            continue;
        first -= is_fringe(survey, first - 1, first);
        last += is_fringe(survey, last + 1, last);
        TRY(take(survey, first, last, survey_measure(survey, first, last)));
    }
    return STATUS_OK;
}

/* Gives each window the logarithm of its group's median energy; NaN where most are taken. */
static void find_levels(const struct survey *survey, int64_t group, double *levels) {
    for (int64_t first = 0; first < survey->windows.count; first += group) {
        int64_t count = 0, end = smaller(first + group, survey->windows.count);
        for (int64_t k = first; k < end; k++)
            if (!survey->is_taken[k] && survey->window_sums[k].left[0] > 0)
                levels[first + count++] = survey->window_sums[k].left[0];
        double level = 2 * count > end - first ? log(quantile_of(levels + first, count, 0.5)) : NAN;
        for (int64_t k = first; k < end; k++)
            levels[k] = level;
    }
}

/* The level midway between the louder groups and the quieter, or NaN if they are much alike. */
static double find_divide(const double *levels, int64_t count, int64_t group) {
    double divide = INFINITY, apart = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double sums[2] = {0}, counts[2] = {0};
        for (int64_t k = 0; k < count; k += group)
            if (isfinite(levels[k]))
                sums[levels[k] > divide] += levels[k], counts[levels[k] > divide]++;
        apart = counts[1] > 0 ? sums[1] / counts[1] - sums[0] / counts[0] : 0;
        divide = sums[0] / counts[0] + apart / 2;
    }
    return apart > log(DISTINCT) ? divide : NAN;
}

/* Each watched channel's variance, and the part that the channels before it do not explain. */
static enum status split_variances(const struct survey *survey, struct span_list spans,
                                   int64_t windows, double *whole, double *own) {
    int64_t c = survey->channels;
    double *factor;
    TRY(survey_thin(survey, windows, &spans));
    TRY(survey_covariance(survey, &spans, 0, &factor));
    if (!survey_factor(survey, factor, whole))
        return STATUS_OK;
    for (int64_t i = 0; i < c; i++)
        own[i] = pow(factor[i * c + i], 2);
    return STATUS_OK;
}

static double median_ratio(const struct survey *survey, const double *above, const double *below) {
    int64_t count = 0;
    for (int64_t i = 0; i < survey->channels; i++)
        if (survey->scale[i] && below[i] > 0)
            survey->numbers[count++] = above[i] / below[i];
    return quantile_of(survey->numbers, count, 0.49);
}

/* Gives how many times larger the median channel's own variance is in the louder groups, or 0 if
 * that is not from noise. Both sides get as many windows, so that chance treats them alike. */
static enum status compare(const struct survey *survey, const double *levels, double divide,
                           double *growth) {
    int64_t c = survey->channels, count = survey->windows.count;
    struct span_list sides[2] = {{.each = context_alloc(survey->cx, count, sizeof *sides->each)},
                                 {.each = context_alloc(survey->cx, count, sizeof *sides->each)}};
    double *whole = context_doubles(survey->cx, 2 * c), *own = context_doubles(survey->cx, 2 * c);
    if (survey->cx->arena.exhausted)
        return FAIL_MEMORY(survey->cx);
    for (int64_t k = 0; k < count; k++) {
        struct span_list *side = &sides[levels[k] > divide];
        /* A blink or a pop is not what its group is like. */
        if (!survey->is_taken[k] && fabs(logf(survey->window_sums[k].left[0]) - levels[k]) < log(2))
            side->each[side->count++] = survey->windows.each[k];
    }
    int64_t windows = smaller(sides[0].count, sides[1].count);
    int64_t least = larger(LEAST_ROWS_A_CHANNEL * c * count / survey->windows.rows, LEAST_WINDOWS);
    *growth = 0;
    if (windows < least || sides[0].count < count / 10)
        return STATUS_OK;
    for (int side = 0; side < 2; side++)
        TRY(split_variances(survey, sides[side], smaller(windows, MOST_OVER_LEAST * least),
                            whole + side * c, own + side * c));
    double of_whole = median_ratio(survey, whole + c, whole),
           of_own = median_ratio(survey, own + c, own);
    *growth = of_whole > 1 && of_own > HISS * of_whole ? of_own : 0;
    return STATUS_OK;
}

/* The noise may begin or end in a group beside a louder one. */
static bool is_noisy(const struct survey *survey, const double *levels, double divide,
                     int64_t group, int64_t k) {
    int64_t before = larger(k - group, 0), after = smaller(k + group, survey->windows.count - 1);
    return !survey->is_taken[k] &&
           (levels[k] > divide || (!(levels[before] <= divide && levels[after] <= divide) &&
                                   logf(survey->window_sums[k].left[0]) > divide));
}

/* Noise that is too faint for a burst, but lasts or recurs, gets into the yardstick that should
 * find it. So the louder groups of windows are compared with the quieter ones directly: sources
 * that swell are shared among the channels, and noise is each channel's own. */
static enum status find_hiss(struct survey *survey, int64_t group) {
    const struct sample_span *spans = survey->windows.each;
    int64_t count = survey->windows.count;
    double *levels = context_doubles(survey->cx, count), growth = 0;
    if (!levels)
        return FAIL_MEMORY(survey->cx);
    find_levels(survey, group, levels);
    double divide = find_divide(levels, count, group);
    if (isfinite(divide))
        TRY(compare(survey, levels, divide, &growth));
    for (int64_t first = 0, last; growth > 0 && first < count; first = last + 1) {
        if (!is_noisy(survey, levels, divide, group, last = first))
            continue;
        while (window_is_joined(survey, last + 1) &&
               is_noisy(survey, levels, divide, group, last + 1))
            last++;
        struct finding hiss = {
            FOUND_BURST, {spans[first].first, span_end(spans[last])}, .channel = -1};
        hiss.energy = growth * (double)(range_length(hiss.rows) * survey->watched) /
                      (double)survey->windows.rows;
        TRY(take(survey, first, last, hiss));
    }
    return STATUS_OK;
}

enum status find_noise(struct survey *survey) {
    TRY(find_bursts(survey));
    TRY(find_hiss(survey, LONG_GROUP));
    return find_hiss(survey, SHORT_GROUP);
}
