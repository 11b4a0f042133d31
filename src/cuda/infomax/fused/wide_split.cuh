/* How the wide kernel splits the sum over a block's samples that gives T.
 *
 * With long blocks, the bytes that L2 serves set the pace, and a seat with few columns of T reads
 * many for its arithmetic. So seats take more columns and a part of the samples each, and the parts
 * are added up after one more relay. */
#pragma once

#include "cuda/infomax/kernels.h"
#include "cuda/tensor/warp_product.cuh"

constexpr int PANEL_WARPS = BAND_WARPS / BAND_TILES;

/* A band's ranks are `groups` of columns, in `parts` of the samples. One part is no split. */
struct factor_split {
    static constexpr int MOST_PARTS = BAND_WARPS;
    /* On an H200, the relay pays once it saves each multiprocessor this much reading. */
    static constexpr int RELAY_BYTES = 100000;

    int groups, parts = 1;

    factor_split(const device_training &training, band_grid grid) : groups(grid.ranks) {
        const int panels = training.padded / SQUARE, block = training.padded_block;
        auto bytes = [&](int64_t group_panels, int part_count) {
            return (BAND + group_panels * SQUARE) * block / part_count *
                   int(real_bytes(training.narrow));
        };
        int64_t least = bytes(divide_up(panels, grid.ranks), 1) - RELAY_BYTES;
        for (int width = 1; width <= PANEL_WARPS && training.plan.block > WIDE_LONG_BLOCK;
             width++) {
            int group_count = int(divide_up(panels, width));
            int part_count = min(grid.ranks / group_count, MOST_PARTS);
            if (part_count > 1 && bytes(width, part_count) < least) {
                least = bytes(width, part_count);
                groups = group_count;
                parts = part_count;
            }
        }
    }
};
