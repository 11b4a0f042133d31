/* Where a recording is unbroken, and which of its samples were trained on. */
#ifndef CUDAICA_REPORT_TIMELINE_H
#define CUDAICA_REPORT_TIMELINE_H

#include "formats/recording.h"
#include "report/fit.h"

enum { MOST_SERIES = 16 }; /* that are prepared at once */

struct span {
    int64_t first, end;
};

struct spans {
    struct span *items; /* ascending, and apart */
    int64_t count;
};

struct timeline {
    int64_t samples;
    double sample_rate; /* 0 if unknown */
    double highpass;    /* the cutoff of the training's filter; 0 for none */
    struct spans runs;
    struct spans unbroken; /* between the edges of runs and epochs, and boundary events */
    struct spans left_out;
    struct spans kept; /* the parts of `unbroken` that are not left out */
    int64_t kept_samples, longest_kept;
};

enum status timeline_plan(struct context *cx, const struct recording *recording,
                          const struct fit *result, struct timeline *timeline);

/* Centres each run and filters each unbroken stretch, as the training did. Series i of sample t is
 * rows[t * width + i]. */
enum status timeline_prepare(struct context *cx, const struct timeline *timeline, float *rows,
                             int64_t width);

/* Copies a series, scaled to a mean of 0 and a variance of 1 over the samples kept. A flat one
 * becomes NaN. */
void timeline_standardise(const struct timeline *timeline, const float *series, int64_t stride,
                          float *signal);

/* The first of the spans that ends after the sample, or their count. */
int64_t spans_search(const struct spans *spans, int64_t sample);

#endif
