/* Sharp peaks that recur at the pace of a heart. */
#ifndef CUDAICA_REPORT_BEATS_H
#define CUDAICA_REPORT_BEATS_H

#include "report/measures/timeline.h"

/* Both are NaN where the rate is unknown or too low, and the pace also where nothing beats. */
struct beats {
    double share; /* of the time, in which peaks follow each other steadily */
    double per_minute;
};

struct beats beats_measure(const struct timeline *timeline, const float *signal);

#endif
