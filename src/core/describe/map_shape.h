/* What a component's map says of its source. */
#ifndef CUDAICA_DESCRIBE_MAP_SHAPE_H
#define CUDAICA_DESCRIBE_MAP_SHAPE_H

#include "core/data.h"

/* Seen from above: 0 at the vertex, and 0.5 at the ears and the nose. */
struct flat_position {
    double right, front;
};

struct flat_position position_flatten(const struct position *position);

struct map_shape {
    int64_t strongest; /* among the channels used */
    double runner_up;  /* the next largest weight over that one */
    /* Of the squared weights of the located channels; NaN where the locations cannot tell. */
    double eye_share, rim_share;
    bool is_sideways; /* the two temples have opposite signs */
};

/* Channel i has the weight map[i * stride]. */
struct map_shape map_shape_measure(const struct data *data, const double *map, int64_t stride);

#endif
