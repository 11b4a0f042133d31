/* A component's time course, reduced to what a plot can show at any length: its variance in equal
 * parts of the recording, and an excerpt of a few seconds. */
#ifndef CUDAICA_DESCRIBE_TIME_COURSE_H
#define CUDAICA_DESCRIBE_TIME_COURSE_H

#include "core/describe/timeline.h"

enum { MOST_PARTS = 150, MOST_EXCERPT_POINTS = 1200 };

struct time_course_plan {
    int parts, excerpt_points;
    int64_t excerpt_length;
    struct sample_ranges ranges; /* the parts, which cover every row; then the candidate excerpts */
    int64_t *origins;            /* of the candidates, in the recording */
};

/* A lack of memory is left in the context. */
struct time_course_plan time_course_plan(struct context *cx, const struct timeline *timeline);

/* Starts as all zeros. */
struct excerpt {
    int64_t origin;
    double squares;
    float points[MOST_EXCERPT_POINTS]; /* in pairs: the extremes of a few samples, in their order */
};

/* Takes a lively candidate of that component, unless the excerpt is livelier already. The ranges
 * are those that the signals were given, range i has the squares products[i * stride], and the
 * buffer holds an excerpt's length. */
enum status excerpt_update(const struct time_course_plan *plan, struct signals *signals,
                           int component, struct sample_ranges ranges, const double *products,
                           int64_t stride, float *buffer, struct excerpt *excerpt);

#endif
