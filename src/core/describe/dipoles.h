/* The single current dipole that best explains each map, in DIPFIT's four concentric spheres. */
#ifndef CUDAICA_DESCRIBE_DIPOLES_H
#define CUDAICA_DESCRIBE_DIPOLES_H

#include "core/describe/scalp.h"

/* Coordinates are right, front and up from the centre of the head. */
struct dipole {
    double position[3];       /* in mm, where the scalp is at 85 */
    double direction[3];      /* a unit vector */
    double residual_variance; /* the share of the map that it leaves unexplained */
};

/* Belongs between linalg_enter and linalg_leave. */
enum status dipoles_fit(struct context *cx, const struct scalp *scalp, struct dipole *dipoles);

#endif
