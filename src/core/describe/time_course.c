#include "core/describe/time_course.h"

#include "base/counts.h"

#include <stdlib.h>

enum { EXCERPT_SECONDS = 6, EXCERPT_WITHOUT_RATE = 1200, MOST_CANDIDATES = 512, LEAST_PART = 16 };

/* The most samples with none left out among them. They may cross the edges of epochs. */
static struct kept_stretch longest_without_gap(const struct timeline *timeline) {
    struct kept_stretch longest = {0}, joined = {0};
    for (int64_t i = 0; i < timeline->stretch_count; i++) {
        if (timeline->stretches[i].origin == joined.origin + joined.count)
            joined.count += timeline->stretches[i].count;
        else
            joined = timeline->stretches[i];
        longest = joined.count > longest.count ? joined : longest;
    }
    return longest;
}

struct time_course_plan time_course_plan(struct context *cx, const struct timeline *timeline) {
    const struct kept_stretch longest = longest_without_gap(timeline);
    int64_t samples = timeline->recording->samples;
    double wanted = timeline->rate > 0 ? EXCERPT_SECONDS * timeline->rate : EXCERPT_WITHOUT_RATE;
    int64_t length = (int64_t)fmin(fmax(wanted, LEAST_PART), (double)longest.count);
    int64_t parts = larger(1, smaller(MOST_PARTS, samples / LEAST_PART)), count = 0;
    struct sample_range *ranges = context_alloc(cx, parts + MOST_CANDIDATES, sizeof *ranges);
    int64_t *origins = context_alloc(cx, MOST_CANDIDATES, sizeof *origins);
    if (!ranges || !origins)
        return (struct time_course_plan){0};
    for (int64_t part = 0; part < parts; part++)
        ranges[part] = (struct sample_range){timeline_row(timeline, samples * part / parts),
                                             timeline_row(timeline, samples * (part + 1) / parts)};
    int64_t step = length * (1 + samples / length / MOST_CANDIDATES);
    for (int64_t origin = 0; origin + length <= samples; origin += step) {
        struct sample_range rows = {timeline_row(timeline, origin),
                                    timeline_row(timeline, origin + length)};
        if (rows.end - rows.first == length) {
            origins[count] = origin;
            ranges[parts + count++] = rows;
        }
    }
    if (count == 0) {
        origins[count] = longest.origin;
        ranges[parts + count++] = (struct sample_range){longest.row, longest.row + length};
    }
    return (struct time_course_plan){(int)parts,
                                     2 * (int)larger(1, smaller(MOST_EXCERPT_POINTS, length) / 2),
                                     length,
                                     {ranges, parts + count},
                                     origins};
}

struct candidate {
    double squares;
    int64_t range;
};

static int compare_candidates(const void *a, const void *b) {
    const struct candidate *left = a, *right = b;
    if (left->squares != right->squares)
        return left->squares < right->squares ? -1 : 1;
    return (left->range > right->range) - (left->range < right->range);
}

static void find_extremes(const float *signal, int64_t first, int64_t end, float extremes[2]) {
    int64_t lowest = first, highest = first;
    for (int64_t t = first; t < end; t++) {
        lowest = signal[t] < signal[lowest] ? t : lowest;
        highest = signal[t] > signal[highest] ? t : highest;
    }
    extremes[0] = signal[smaller(lowest, highest)];
    extremes[1] = signal[larger(lowest, highest)];
}

/* Nine in ten candidates are quieter: it shows a blink or a burst, but not the one freak. */
enum status excerpt_update(const struct time_course_plan *plan, struct signals *signals,
                           int component, struct sample_ranges ranges, const double *products,
                           int64_t stride, float *buffer, struct excerpt *excerpt) {
    struct candidate candidates[MOST_CANDIDATES] = {{0}};
    int64_t length = plan->excerpt_length, pairs = plan->excerpt_points / 2;
    size_t count = 0;
    for (int64_t i = plan->parts; i < ranges.count; i++)
        if (ranges.each[i].end - ranges.each[i].first == length && isfinite(products[i * stride]))
            candidates[count++] = (struct candidate){products[i * stride], i};
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    const struct candidate chosen = candidates[count * 9 / 10];
    if (chosen.squares <= excerpt->squares)
        return STATUS_OK;
    TRY(signals->ops->fetch(signals, component, ranges.each[chosen.range].first, length, buffer));
    excerpt->origin = plan->origins[chosen.range - plan->parts];
    excerpt->squares = chosen.squares;
    for (int64_t pair = 0; pair < pairs; pair++)
        find_extremes(buffer, length * pair / pairs, length * (pair + 1) / pairs,
                      excerpt->points + 2 * pair);
    return STATUS_OK;
}
