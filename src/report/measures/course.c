#include "report/measures/course.h"

#include "base/counts.h"

#include <math.h>
#include <stdlib.h>

enum { STRETCH_SECONDS = 6, STRETCH_WITHOUT_RATE = 1200, MOST_CANDIDATES = 512, LEAST_PART = 16 };

static double mean_square(const float *signal, int64_t first, int64_t end) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t t = first; t < end; t++)
        sum += (double)signal[t] * signal[t];
    return sum / (double)(end - first);
}

struct candidate {
    double power;
    int64_t first;
};

static int compare_candidates(const void *a, const void *b) {
    const struct candidate *left = a, *right = b;
    if (left->power != right->power)
        return left->power < right->power ? -1 : 1;
    return (left->first > right->first) - (left->first < right->first);
}

/* Nine in ten stretches are quieter: it shows a blink or a burst, but not the one freak. */
static struct span choose_stretch(const struct timeline *timeline, const float *signal) {
    const struct spans *left_out = &timeline->left_out;
    double wanted =
        timeline->sample_rate > 0 ? STRETCH_SECONDS * timeline->sample_rate : STRETCH_WITHOUT_RATE;
    int64_t length = (int64_t)fmin(fmax(wanted, LEAST_PART), (double)timeline->samples);
    int64_t step = length * (1 + timeline->samples / length / MOST_CANDIDATES);
    struct candidate candidates[MOST_CANDIDATES] = {{0}};
    size_t count = 0;
    for (int64_t first = 0; first + length <= timeline->samples; first += step) {
        int64_t gap = spans_search(left_out, first);
        double power = mean_square(signal, first, first + length);
        if (isfinite(power) &&
            (gap == left_out->count || left_out->items[gap].first >= first + length))
            candidates[count++] = (struct candidate){power, first};
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    int64_t first = count > 0 ? candidates[count * 9 / 10].first : timeline->kept.items[0].first;
    first = smaller(first, timeline->samples - length);
    return (struct span){first, first + length};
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

void course_measure(const struct timeline *timeline, const float *signal, struct course *course) {
    int64_t samples = timeline->samples;
    course->parts = (int)larger(1, smaller(MOST_PARTS, samples / LEAST_PART));
    for (int part = 0; part < course->parts; part++)
        course->variance[part] = mean_square(signal, samples * part / course->parts,
                                             samples * (part + 1) / course->parts);

    course->stretch = choose_stretch(timeline, signal);
    int64_t length = course->stretch.end - course->stretch.first;
    /* A column draws two samples, so a short stretch loses none. */
    course->columns = (int)larger(1, smaller(MOST_COLUMNS, length / 2));
    for (int column = 0; column < course->columns; column++)
        find_extremes(signal + course->stretch.first, length * column / course->columns,
                      length * (column + 1) / course->columns, course->extremes[column]);
}
