#include "report/measures/beats.h"

#include <math.h>

#define LEAST_RATE_HZ 60.0
#define HALF_WIDTH_SECONDS 0.04 /* of a QRS complex */
#define LEAST_HEIGHT 2.5        /* in standard deviations of the sharpness; a sine has 1.4 */
#define REFRACTORY_SECONDS 0.3
#define SHORTEST_SECONDS 0.4 /* 150 a minute */
#define LONGEST_SECONDS 1.5  /* 40 a minute */
#define STEADINESS 0.15      /* the most by which an interval differs from the one before */
#define LEAST_SECONDS 10.0   /* of intervals, below which chance could make them steady */

struct tally {
    double rate;
    int64_t reach; /* HALF_WIDTH_SECONDS in samples */
    double level;  /* that a peak's sharpness exceeds */
    double steady_seconds, steady_intervals;
    double judged_seconds;
};

/* Large at a peak of about that width, and small for slow waves. */
static inline float sharpness(const float *at, int64_t reach) {
    return at[0] - 0.5F * (at[-reach] + at[reach]);
}

/* The sign of a component is arbitrary, so it is that of the skew. */
static double signed_deviation(const struct timeline *timeline, const float *signal,
                               int64_t reach) {
    double squares = 0, cubes = 0;
    for (int64_t i = 0; i < timeline->kept.count; i++) {
        struct span piece = timeline->kept.items[i];
#pragma omp simd reduction(+ : squares, cubes)
        for (int64_t t = piece.first + reach; t < piece.end - reach; t++) {
            double value = sharpness(signal + t, reach);
            squares += value * value;
            cubes += value * value * value;
        }
    }
    return copysign(sqrt(squares / (double)timeline->kept_samples), cubes);
}

/* The top of the next peak: one that nothing exceeds in the refractory time after it. Or `end`. */
static int64_t next_peak(const struct tally *tally, const float *signal, int64_t t, int64_t end) {
    int64_t peak = end, refractory = (int64_t)(REFRACTORY_SECONDS * tally->rate);
    double sign = copysign(1, tally->level), height = fabs(tally->level);
    for (; t < end && t <= peak + refractory; t++) {
        double value = sign * sharpness(signal + t, tally->reach);
        if (value > height) {
            height = value;
            peak = t;
        }
    }
    return peak;
}

/* A piece's first interval and its two ends cannot be judged, unless they are too long. */
static void tally_piece(struct tally *tally, const float *signal, struct span piece) {
    int64_t end = piece.end - tally->reach,
            refractory = (int64_t)(REFRACTORY_SECONDS * tally->rate);
    int64_t peak = next_peak(tally, signal, piece.first + tally->reach, end);
    double before = 0, lead = (double)(peak - piece.first) / tally->rate;
    tally->judged_seconds += lead > LONGEST_SECONDS ? lead : 0;
    while (peak < end) {
        int64_t next = next_peak(tally, signal, peak + refractory + 1, end);
        double interval = (double)(next - peak) / tally->rate;
        if (interval > LONGEST_SECONDS) {
            tally->judged_seconds += interval;
        } else if (before > 0 && next < end) {
            bool is_steady =
                interval >= SHORTEST_SECONDS && fabs(interval - before) <= STEADINESS * before;
            tally->judged_seconds += interval;
            tally->steady_seconds += is_steady ? interval : 0;
            tally->steady_intervals += is_steady;
        }
        before = interval;
        peak = next;
    }
}

struct beats beats_measure(const struct timeline *timeline, const float *signal) {
    struct tally tally = {.rate = timeline->sample_rate};
    if (tally.rate < LEAST_RATE_HZ || (double)timeline->kept_samples < LEAST_SECONDS * tally.rate)
        return (struct beats){NAN, NAN};
    tally.reach = llround(HALF_WIDTH_SECONDS * tally.rate);
    tally.level = LEAST_HEIGHT * signed_deviation(timeline, signal, tally.reach);
    for (int64_t i = 0; i < timeline->kept.count; i++)
        tally_piece(&tally, signal, timeline->kept.items[i]);
    if (tally.judged_seconds < LEAST_SECONDS)
        return (struct beats){NAN, NAN};
    return (struct beats){
        tally.steady_seconds / tally.judged_seconds,
        tally.steady_intervals > 0 ? 60 * tally.steady_intervals / tally.steady_seconds : NAN};
}
