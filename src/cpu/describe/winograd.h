/* A layer by Winograd's minimal filtering (Lavin and Gray, 2016). A tile of inputs and the kernel
 * are both transformed to a few points, multiplied there, and transformed back to 4 x 4 outputs.
 * ICLabel's image then takes 25 products for every 64, and its series 6 for every 12.
 *
 * A stride of 2 splits each axis into two phases, even and odd, which have a stride of 1 and half
 * the kernel each, and whose outputs add up. */
#ifndef CUDAICA_CPU_WINOGRAD_H
#define CUDAICA_CPU_WINOGRAD_H

#include "core/describe/network.h"

#include <stdbool.h>

enum { WINOGRAD_BAND = 32 }; /* output planes that are found together */

struct winograd {
    const struct layer *layer;
    const float *weights;
    int64_t count; /* of inputs */
    float *points; /* those inputs, transformed: winograd_points floats for each */
};

bool winograd_suits(const struct layer *layer);
/* Each band transforms its kernels anew, which this many inputs repay. */
int64_t winograd_least_count(const struct layer *layer);
int64_t winograd_points(const struct layer *layer);
int64_t winograd_scratch(const struct layer *layer, int64_t count); /* floats, for a band */

/* First each input is transformed. Then each band gives its planes of all the outputs, rectified.
 */
void winograd_transform(const struct winograd *work, const float *inputs, int64_t index);
void winograd_band(const struct winograd *work, int64_t number, float *scratch, float *outputs);

#endif
