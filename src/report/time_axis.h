/* What the plots over time mark: the breaks in a recording, and what was left out of training. */
#ifndef CUDAICA_REPORT_TIME_AXIS_H
#define CUDAICA_REPORT_TIME_AXIS_H

#include "formats/recording.h"
#include "report/fit.h"

struct span {
    int64_t first, end;
};

struct spans {
    struct span *items; /* ascending, and apart */
    int64_t count;
};

struct time_axis {
    int64_t samples;
    double sample_rate; /* 0 if unknown */
    struct spans runs;
    struct spans unbroken; /* between the edges of runs and epochs, and boundary events */
    struct spans left_out;
};

enum status time_axis_find(struct context *cx, const struct recording *recording,
                           const struct fit *result, struct time_axis *axis);

/* The first of the spans that ends after the sample, or their count. */
int64_t spans_search(const struct spans *spans, int64_t sample);

#endif
