/* The components' projections on the scalp, seen from above with the nose up, as in EEGLAB. */
#ifndef CUDAICA_SCALP_MAP_H
#define CUDAICA_SCALP_MAP_H

#include "formats/recording.h"
#include "report/fit.h"

#include <stdio.h>

struct scalp_maps {
    int64_t sensors;
    int64_t *channel;
    double *right, *front; /* with the map's rim at 1 */
    double head;           /* the radius of the head's outline, on that scale */
    double *spline;        /* pixels x sensors: from the sensors' values to the picture */
    double *values, *picture;
};

/* Leaves `spline` null where the channels' locations do not span a surface. */
enum status scalp_maps_plan(struct context *cx, const struct recording *recording,
                            const struct fit *result, struct scalp_maps *maps);

/* The head and the sensors, once for a page and before its maps. */
void scalp_maps_define(FILE *page, const struct scalp_maps *maps);
enum status scalp_map_draw(struct context *cx, FILE *page, const struct scalp_maps *maps,
                           const struct fit *result, int64_t component);

/* A map that scalp_map_draw has put on this page, at no cost in size. */
void scalp_map_repeat(FILE *page, int64_t component);

#endif
