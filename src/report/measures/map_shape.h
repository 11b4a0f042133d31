/* What a component's map says of its source. */
#ifndef CUDAICA_REPORT_MAP_SHAPE_H
#define CUDAICA_REPORT_MAP_SHAPE_H

#include "formats/recording.h"
#include "report/fit.h"

struct map_shape {
    int64_t strongest; /* among the channels used */
    double runner_up;  /* the next largest weight over that one */
    /* Of the squared weights of the located channels; NaN where the locations cannot tell. */
    double eye_share, rim_share;
    bool is_sideways; /* the two temples have opposite signs */
};

struct map_shape map_shape_measure(const struct recording *recording, const struct fit *result,
                                   int64_t component);

#endif
