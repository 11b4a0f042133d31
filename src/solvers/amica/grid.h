/* The grid on which AMICA counts each component's values and tabulates its loss, -ln p. The solver
 * and both back ends share this file.
 *
 * Components have unit variance. The nodes are evenly spaced in u / (2 + |u|): 0.004 apart at zero,
 * 0.02 apart at three deviations, and the last ones lie at +-1022.
 *
 * A value is shared among three nodes by a quadratic spline, so the loss is smooth in the weights.
 * Shared between two, a constant stretch of the recording would stick to a node. */
#ifndef CUDAICA_SOLVERS_AMICA_GRID_H
#define CUDAICA_SOLVERS_AMICA_GRID_H

#include "base/linkage.h"

#include <math.h>

/* Node GRID_SIDE is at zero. Node 0 would be at minus infinity, and is never used. */
enum { GRID_SIDE = 512, GRID_NODES = 2 * GRID_SIDE };

/* A sample is shared out in whole parts of this, as sums of integers do not depend on order. */
enum { SAMPLE_WEIGHT = 1 << 16 };

static inline float grid_node(int node) {
    float from_zero = (float)(node - GRID_SIDE);
    return 2 * from_zero / (GRID_SIDE - fabsf(from_zero));
}

struct grid_place {
    int node;      /* the nearest */
    float offset;  /* from it, in nodes: -0.5 to 0.5 */
    float inverse; /* 1 / (2 + |value|) */
};

/* Values beyond the grid, and NaN, count at its end. */
HOST_AND_DEVICE static inline struct grid_place grid_locate(float value) {
    const float farthest = 2 * GRID_SIDE / 1.6F;
    float distance = 2 + fabsf(value);
    float inverse = 1 / (distance < farthest ? distance : farthest);
    float from_zero = copysignf(GRID_SIDE - 2 * GRID_SIDE * inverse, value);
    int node = (int)(from_zero + (GRID_SIDE + 0.5F));
    struct grid_place place = {node, from_zero - (float)(node - GRID_SIDE), inverse};
    return place;
}

/* The part of SAMPLE_WEIGHT for the node above or, given minus the offset, for the node below. */
HOST_AND_DEVICE static inline int grid_neighbour_part(float offset) {
    return (int)((0.5F + offset) * (0.5F + offset) * (SAMPLE_WEIGHT / 2.0F) + 0.5F);
}

/* The first two derivatives of the loss, by the node's number in a table and else by the value. */
struct derivative_pair {
    float score, slope;
};

/* The slope only scales the steps, and they are surer without its negative part. */
HOST_AND_DEVICE static inline struct derivative_pair
grid_derivatives(float value, struct grid_place place, struct derivative_pair tabulated) {
    float nodes_per_unit = 2 * GRID_SIDE * place.inverse * place.inverse;
    float score = (tabulated.score + tabulated.slope * place.offset) * nodes_per_unit;
    float slope = tabulated.slope * nodes_per_unit * nodes_per_unit -
                  copysignf(2 * place.inverse, value) * score;
    struct derivative_pair pair = {score, (slope + fabsf(slope)) / 2};
    return pair;
}

enum { MOST_TERMS = 8 };

/* One term of a density: exp(log_height - |beta (u - mu)|^rho). */
struct log_term {
    double log_height, mu, beta, rho;
};

#endif
