/* Sharp peaks that recur at the pace of a heart. Both back ends compile this rule. */
#ifndef CUDAICA_DESCRIBE_BEATS_H
#define CUDAICA_DESCRIBE_BEATS_H

#include "base/linkage.h"
#include "base/sample_range.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define BEAT_LEAST_HEIGHT 2.5     /* in standard deviations of the sharpness; a sine has 1.4 */
#define BEAT_SHORTEST_SECONDS 0.4 /* 150 a minute */
#define BEAT_LONGEST_SECONDS 1.5  /* 40 a minute */
#define BEAT_STEADINESS 0.15      /* the most by which an interval differs from the one before */

struct beat_rule {
    double rate;
    int64_t reach;      /* half the width of a QRS complex, in samples */
    int64_t refractory; /* the samples after a peak in which no other can come */
};

struct beat_tally {
    double steady_seconds, steady_intervals, judged_seconds;
};

/* Large at a peak of about that width, and small for slow waves. */
HOST_AND_DEVICE static inline float beat_sharpness(const float *at, int64_t reach) {
    return at[0] - 0.5F * (at[-reach] + at[reach]);
}

/* What a peak's sharpness exceeds, from its sums over that many rows. The sign of a component is
 * arbitrary, so it is that of the skew. */
HOST_AND_DEVICE static inline float beat_level(double squares, double cubes, int64_t rows) {
    return (float)copysign(BEAT_LEAST_HEIGHT * sqrt(squares / (double)rows), cubes);
}

/* The first peak from row `t` on: a sharpness beyond the level, which nothing exceeds in the
 * refractory time after it. Or else `end`. */
typedef int64_t beat_search(const struct beat_rule *rule, float level, const float *signal,
                            int64_t t, int64_t end);

/* A range's first interval and its two ends cannot be judged, unless they are too long. */
HOST_AND_DEVICE static inline void beats_tally(const struct beat_rule *rule, float level,
                                               const float *signal, struct sample_range range,
                                               beat_search *next_peak, struct beat_tally *tally) {
    int64_t end = range.end - rule->reach;
    int64_t peak = next_peak(rule, level, signal, range.first + rule->reach, end);
    double before = 0, lead = (double)(peak - range.first) / rule->rate;
    tally->judged_seconds += lead > BEAT_LONGEST_SECONDS ? lead : 0;
    while (peak < end) {
        int64_t next = next_peak(rule, level, signal, peak + rule->refractory + 1, end);
        double interval = (double)(next - peak) / rule->rate;
        if (interval > BEAT_LONGEST_SECONDS) {
            tally->judged_seconds += interval;
        } else if (before > 0 && next < end) {
            bool is_steady = interval >= BEAT_SHORTEST_SECONDS &&
                             fabs(interval - before) <= BEAT_STEADINESS * before;
            tally->judged_seconds += interval;
            tally->steady_seconds += is_steady ? interval : 0;
            tally->steady_intervals += is_steady;
        }
        before = interval;
        peak = next;
    }
}

#endif
