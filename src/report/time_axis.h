/* What the plots over time mark: the breaks in a recording, and what was left out of training. */
#ifndef CUDAICA_REPORT_TIME_AXIS_H
#define CUDAICA_REPORT_TIME_AXIS_H

#include "base/sample_range.h"
#include "formats/recording.h"
#include "report/fit.h"

struct time_axis {
    int64_t samples;
    double sample_rate; /* 0 if unknown */
    struct sample_ranges runs;
    struct sample_ranges unbroken; /* between the edges of runs and epochs, and boundary events */
    struct sample_ranges left_out;
};

enum status time_axis_find(struct context *cx, const struct recording *recording,
                           const struct fit *result, struct time_axis *axis);

/* The first of the ranges that ends after the sample, or their count. */
int64_t ranges_search(const struct sample_ranges *ranges, int64_t sample);

#endif
