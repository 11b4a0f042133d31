/* AMICA's work on one projected value, wherever it was projected. */
#pragma once

#include "cuda/amica/kernels.h"

__device__ inline bool is_kept(const grid_work &work, int sample) {
    return sample < work.samples && !(work.rejected && work.rejected[sample]);
}

__device__ inline void count_value(const grid_work &work, int component, float value) {
    grid_place place = grid_locate(value);
    unsigned below = grid_neighbour_part(-place.offset), above = grid_neighbour_part(place.offset);
    unsigned long long *count = work.counts + component * GRID_NODES + place.node;
    atomicAdd(count - 1, below);
    atomicAdd(count, SAMPLE_WEIGHT - below - above);
    atomicAdd(count + 1, above);
}

__device__ inline derivative_pair look_up(const grid_work &work, int component, float value) {
    grid_place place = grid_locate(value);
    float2 entry =
        __ldg(reinterpret_cast<const float2 *>(work.tables) + component * GRID_NODES + place.node);
    return grid_derivatives(value, place, {entry.x, entry.y});
}
