/* Whether a component beats like a heart, from the tallies of beats.h. */
#ifndef CUDAICA_DESCRIBE_PULSE_H
#define CUDAICA_DESCRIBE_PULSE_H

#include "core/describe/timeline.h"

/* Both are NaN where the rate is unknown or too low, and the pace also where nothing beats. */
struct pulse {
    double share; /* of the time, in which peaks follow each other steadily */
    double per_minute;
};

/* Fills in the plan's rule and ranges for beats. A lack of memory is left in the context. */
void pulse_plan(struct context *cx, const struct timeline *timeline, struct signal_plan *plan);
struct pulse pulse_of(const struct beat_tally *tally);

#endif
