#include "core/describe/pulse.h"

#define LEAST_RATE_HZ 60.0
#define HALF_WIDTH_SECONDS 0.04 /* of a QRS complex */
#define REFRACTORY_SECONDS 0.3
#define LEAST_SECONDS 10.0    /* of intervals, below which chance could make them steady */
#define LONGEST_SECONDS 300.0 /* of a range, so that a GPU can search many at once */

void pulse_plan(struct context *cx, const struct timeline *timeline, struct signal_plan *plan) {
    double rate = timeline->rate;
    if (rate < LEAST_RATE_HZ || (double)timeline->rows < LEAST_SECONDS * rate)
        return;
    plan->beat_rule = (struct beat_rule){rate, llround(HALF_WIDTH_SECONDS * rate),
                                         (int64_t)(REFRACTORY_SECONDS * rate)};
    plan->beat_ranges = timeline_stretches(cx, timeline, (int64_t)(LONGEST_SECONDS * rate));
}

struct pulse pulse_of(const struct beat_tally *tally) {
    if (tally->judged_seconds < LEAST_SECONDS)
        return (struct pulse){NAN, NAN};
    return (struct pulse){
        tally->steady_seconds / tally->judged_seconds,
        tally->steady_intervals > 0 ? 60 * tally->steady_intervals / tally->steady_seconds : NAN};
}
