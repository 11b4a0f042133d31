/* How the wide kernel splits its work where the card has a thread block for every tile of T and W.
 * Each has one tile of rows, and one of its parts: a few panels of samples, and one of columns.
 *
 * Such products take less time than finding their pieces would. So here a thread has the same few
 * values in every block, and little stands between one product's result and the next one's loads.
 * With twice the rows and columns, L2 sets the pace, and this gains nothing. */
#pragma once

#include "cuda/infomax/fused/wide_layout.cuh"

constexpr int TILE_PARTS = 16, PART_PANELS = 4; /* at most */

/* A warp takes every BAND_WARPS-th step of an inner sum: over components, or over samples. */
constexpr int SHORT_STEPS = TILE_PARTS / BAND_WARPS, LONG_STEPS = SHORT_STEPS * PART_PANELS;

/* The first threads finish a value each of T and of W. The others move the bias. */
constexpr int FINISHERS = TILE * SQUARE;
static_assert(2 * FINISHERS == BAND_THREADS && 2 * PART_PANELS == BAND_WARPS);

__host__ __device__ inline int tile_parts(band_grid grid) {
    return min(TILE_PARTS, grid.ranks / BAND_TILES);
}

inline bool fits_tiles(const device_training &training, band_grid grid) {
    return !training.narrow && squares_in(int(training.plan.components)) <= tile_parts(grid) &&
           squares_in(int(training.plan.block)) <= tile_parts(grid) * PART_PANELS;
}

struct tile_seat {
    const wide_thread<double> &own;

    const int rank = blockIdx.x / own.grid.bands, row_in_band = rank % BAND_TILES * TILE;
    const int first_row = blockIdx.x % own.grid.bands * BAND + row_in_band;
    const int part = rank / BAND_TILES, parts = tile_parts(own.grid);
    const int sample_steps = squares_in(int(own.training.plan.block));
    const span panels = part < parts ? span{0, sample_steps}.part(part, parts) : span{};
    const bool has_columns = part < own.steps;
    const int long_steps =
        has_columns ? (sample_steps - own.warp + BAND_WARPS - 1) / BAND_WARPS : 0;

    /* A finisher's value. They are in the order of a left factor. */
    const int row = first_row + threadIdx.x % 2 * SQUARE + threadIdx.x / SQUARE % SQUARE;
    const int column = part * SQUARE + (threadIdx.x & 6) + threadIdx.x / (SQUARE * SQUARE);
    const int left_place = (part * own.side + first_row) * SQUARE + threadIdx.x;
    const bool finishes = has_columns && own.warp < FINISHERS / 32;
    const bool is_real = finishes && max(row, column) < own.components;

    /* Past the last, it repeats that. */
    __device__ int short_step(int k) const {
        return min(own.warp + k * BAND_WARPS, own.steps - 1);
    }

    /* Z and U are both in the order of right_index here, so that a warp's steps are a constant
     * apart. */
    __device__ double2 *share_of(relayed_view<double> matrix, int panel, int step) const {
        double2 *share = matrix.start + (panel * sample_steps + step) * 32 + lane_number();
        asm volatile("" : "+l"(share)); /* or the compiler puts this off until after a wait */
        return share;
    }

    /* Where a warp leaves its part of an inner sum: two squares for each panel. */
    __device__ double2 *left_by(int warp, int panel) const {
        return own.shared.warps[warp].part[panel][0];
    }

    template <class Value> __device__ Value sum_of_parts(int panel, int place) const {
        return tree_sum<BAND_WARPS>(
            [&](int warp) { return reinterpret_cast<Value *>(left_by(warp, panel))[place]; });
    }
};
