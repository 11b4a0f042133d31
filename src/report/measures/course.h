/* A component's time course, reduced to what a plot can show at any length. */
#ifndef CUDAICA_REPORT_COURSE_H
#define CUDAICA_REPORT_COURSE_H

#include "report/measures/timeline.h"

enum { MOST_PARTS = 150, MOST_COLUMNS = 600 };

struct course {
    int parts;                   /* of equal length, which cover the recording */
    double variance[MOST_PARTS]; /* the mean square of each */
    struct span stretch;         /* a few seconds in which the component is active */
    int columns;
    float extremes[MOST_COLUMNS][2]; /* of the stretch: each column's, in their order in time */
};

void course_measure(const struct timeline *timeline, const float *signal, struct course *course);

#endif
