/* Tensor-core products that one warp forms straight from global memory, on sm_90 and later. In
 * double these cores are slow enough for the caches to feed them, so nothing is staged.
 *
 * A factor is read in squares of 64 values, 16 bytes to a lane, which the instruction takes as they
 * come. Lane (g, t) has columns 2t and 2t + 1 where the instruction means t and t + 4; as that
 * holds for both factors, the sum is the same. kernels.h has the two orders of storage. */
#pragma once

#include "cuda/tensor/bands.h"
#include "cuda/tensor/tensor_tile.cuh"

#include <type_traits>

constexpr int BAND_SQUARES = BAND / SQUARE, BAND_TILES = BAND / TILE;

/* This lane's pair of each square. A "panel" is a row of squares. */
struct square_view {
    double2 *first;
    int down, along;

    __device__ double2 &at(int panel, int step) const {
        __builtin_assume(__isGlobal(first));
        return first[panel * down + step * along];
    }
    __device__ square_view from(int panel) const {
        return {first + panel * down, down, along};
    }

    /* A product's tile, of the `tile`-th TILE rows, as a later product's left or right factor. */
    __device__ void store_left(int tile, int step, const product_tile &part) const {
        at(2 * tile, step) = {part.values[0], part.values[2]};
        at(2 * tile + 1, step) = {part.values[1], part.values[3]};
    }
    __device__ void store_right(int tile, int step, const product_tile &part) const {
        at(2 * tile, step) = part.pair(0);
        at(2 * tile + 1, step) = part.pair(1);
    }
    __device__ product_tile load_right(int tile, int step) const {
        double2 upper = at(2 * tile, step), lower = at(2 * tile + 1, step);
        return {{upper.x, upper.y, lower.x, lower.y}};
    }
};

/* Of a matrix in the order of left_index or right_index. */
__device__ inline square_view view_squares(void *values, int columns) {
    return {static_cast<double2 *>(values) + lane_number(), columns * SQUARE / 2, 32};
}

/* Of a row-major matrix with an even pitch, which serves as a right factor. */
__device__ inline square_view view_rows(const double *values, int pitch) {
    return {reinterpret_cast<double2 *>(const_cast<double *>(values) + lane_g() * pitch) + lane_t(),
            SQUARE * pitch / 2, SQUARE / 2};
}

struct span {
    int first, end;

    __device__ int count() const {
        return end - first;
    }
    __device__ span part(int number, int parts) const {
        return {first + count() * number / parts, first + count() * (number + 1) / parts};
    }
};

/* Cuts the panels into even pieces, and calls `action(piece)` on each. */
template <class Action> __device__ void for_each_piece(span panels, Action action) {
    for (int left = (panels.count() + MOST_PANELS - 1) / MOST_PANELS; left > 0; left--) {
        span piece = panels.part(0, left);
        action(piece);
        panels.first = piece.end;
    }
}

/* Makes a piece's count of panels a constant, so that its products can live in registers. */
template <int COUNT = MOST_PANELS, class Action>
__device__ void with_panel_count(int count, Action action) {
    if (count == COUNT)
        action(std::integral_constant<int, COUNT>{});
    else if constexpr (COUNT > 1)
        with_panel_count<COUNT - 1>(count, action);
}

/* One step of the inner sum: a band's squares, and those of PANELS panels. */
template <int PANELS, class Pair = double2> struct step_factors {
    double2 left[BAND_SQUARES];
    Pair right[PANELS];

    template <class View> __device__ void load(square_view band, const View &panels, int step) {
#pragma unroll
        for (int k = 0; k < BAND_SQUARES; k++)
            left[k] = band.at(k, step);
#pragma unroll
        for (int k = 0; k < PANELS; k++)
            right[k] = panels.at(k, step);
    }
};

/* Calls `use(factors)` for every step, with the next one's loads in flight. The loop has no branch
 * inside: loads behind one share a scoreboard, so that waiting for any waits for the newest. */
template <int PANELS, class View, class Use>
__device__ void for_each_step(square_view band, const View &panels, span steps, Use use) {
    if (steps.count() == 0)
        return;
    step_factors<PANELS, std::decay_t<decltype(panels.at(0, 0))>> even, odd;
    even.load(band, panels, steps.first);
    int step = steps.first;
#pragma unroll 1
    for (; step + 2 < steps.end; step += 2) {
        odd.load(band, panels, step + 1);
        use(even);
        even.load(band, panels, step + 2);
        use(odd);
    }
    odd.load(band, panels, steps.end - 1);
    use(even);
    if (step + 1 < steps.end)
        use(odd);
}

/* A band of rows times the transpose of PANELS panels. */
template <int PANELS> struct band_product {
    product_tile tiles[BAND_TILES][PANELS] = {};

    template <class Pair> __device__ void add(const step_factors<PANELS, Pair> &step) {
#pragma unroll
        for (int tile = 0; tile < BAND_TILES; tile++) {
            double2 even = step.left[2 * tile], odd = step.left[2 * tile + 1];
#pragma unroll
            for (int panel = 0; panel < PANELS; panel++)
                multiply_add(tiles[tile][panel], {{even.x, even.y, odd.x, odd.y}},
                             {{step.right[panel].x, step.right[panel].y}});
        }
    }

    template <class View> __device__ void add(square_view band, const View &panels, span steps) {
        for_each_step<PANELS>(band, panels, steps, [&](const auto &step) { add(step); });
    }

    __device__ double2 pair(int square, int panel) const {
        return tiles[square / 2][panel].pair(square % 2);
    }
};
