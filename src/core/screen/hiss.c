/* Noise that is too faint for a burst, but lasts. It hides the weakest sources, and gets into the
 * yardstick that should find it. So the louder seconds are compared with the quieter ones directly:
 * sources that swell are shared among the channels, and noise is each channel's own. */
#include "core/screen/survey.h"

#define DISTINCT 1.25 /* in level; the halves of a steady recording lie closer */
#define HISS 1.6      /* times the share of a channel's variance that is its own */
enum { GROUP = 16 /* windows */, ROUNDS = 8, LEAST_ROWS_A_CHANNEL = 12, MOST_OVER_LEAST = 8 };

/* The median energy of each group of windows, as a logarithm; NaN where most are taken. */
static void find_levels(const struct survey *survey, double *levels) {
    for (int64_t first = 0; first < survey->windows.count; first += GROUP) {
        double energies[GROUP];
        int64_t count = 0, end = smaller(first + GROUP, survey->windows.count);
        for (int64_t k = first; k < end; k++)
            if (!survey->is_taken[k] && survey->window_sums[k].left[0] > 0)
                energies[count++] = survey->window_sums[k].left[0];
        *levels++ = 2 * count > end - first ? log(quantile_of(energies, count, 0.5)) : NAN;
    }
}

/* The level midway between the louder groups and the quieter, or NaN if they are much alike. */
static double find_divide(const double *levels, int64_t groups) {
    double divide = INFINITY, apart = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double sums[2] = {0}, counts[2] = {0};
        for (int64_t k = 0; k < groups; k++)
            if (isfinite(levels[k]))
                sums[levels[k] > divide] += levels[k], counts[levels[k] > divide]++;
        apart = counts[1] > 0 ? sums[1] / counts[1] - sums[0] / counts[0] : 0;
        divide = sums[0] / counts[0] + apart / 2;
    }
    return apart > log(DISTINCT) ? divide : NAN;
}

/* For each watched channel, its variance and the part that the channels before it do not explain.
 */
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
        struct span_list *side = &sides[levels[k / GROUP] > divide];
        /* A blink or a pop is not what its group is like. */
        if (!survey->is_taken[k] &&
            fabs(logf(survey->window_sums[k].left[0]) - levels[k / GROUP]) < log(2))
            side->each[side->count++] = survey->windows.each[k];
    }
    int64_t windows = smaller(sides[0].count, sides[1].count);
    int64_t least =
        larger(LEAST_ROWS_A_CHANNEL * c * count / survey->windows.rows / GROUP, 2) * GROUP;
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
static bool is_noisy(const struct survey *survey, const double *levels, double divide, int64_t k) {
    int64_t before = larger(k - GROUP, 0), after = smaller(k + GROUP, survey->windows.count - 1);
    return !survey->is_taken[k] &&
           (levels[k / GROUP] > divide ||
            (!(levels[before / GROUP] <= divide && levels[after / GROUP] <= divide) &&
             logf(survey->window_sums[k].left[0]) > divide));
}

enum status find_hiss(struct survey *survey) {
    const struct sample_span *spans = survey->windows.each;
    int64_t count = survey->windows.count, groups = (count + GROUP - 1) / GROUP;
    double *levels = context_doubles(survey->cx, groups), growth = 0;
    if (!levels)
        return FAIL_MEMORY(survey->cx);
    find_levels(survey, levels);
    double divide = find_divide(levels, groups);
    if (isfinite(divide))
        TRY(compare(survey, levels, divide, &growth));
    for (int64_t k = 0; growth > 0 && k < count; k++) {
        if (!is_noisy(survey, levels, divide, k))
            continue;
        int64_t start = k;
        while (k + 1 < count && spans[k + 1].continues && is_noisy(survey, levels, divide, k + 1))
            k++;
        int64_t first = spans[start].first, end = spans[k].first + spans[k].count;
        double share = (double)(end - first) / (double)survey->windows.rows;
        TRY(survey_add(survey, (struct finding){FOUND_BURST, first, end, -1,
                                                growth * share * (double)survey->watched,
                                                survey->watched}));
        memset(survey->is_taken + start, true, (size_t)(k + 1 - start));
    }
    return STATUS_OK;
}
