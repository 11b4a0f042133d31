/* A warp's product T P' of a tile T, 16 rows in its registers, with a strip P, 8 rows in shared
 * memory. The product, transposed, is 16 columns of another strip.
 *
 * Doubles go to the tensor cores, from sm_80 on, and floats take plain multiply-adds. */
#pragma once

#include "cuda/tensor/bands.h"
#include "cuda/tensor/tensor_tile.cuh"

template <class Real> constexpr bool ON_TENSOR_CORES = std::is_same_v<Real, double>;

template <class Real, int LENGTH> struct alignas(LENGTH * sizeof(Real)) run_of {
    static constexpr int COUNT = LENGTH;
    Real values[COUNT];
};

/* What the widest load brings. */
template <class Real> using vector_of = run_of<Real, int(16 / sizeof(Real))>;

template <class Real, int TILES> struct strip_of {
    static constexpr int WIDTH = TILES * TILE, PITCH = WIDTH + 2 * vector_of<Real>::COUNT;

    alignas(16) Real values[PANEL * PITCH];

    /* The values past WIDTH are free for other use. */
    __device__ static int start(int row) {
        return strip_row(row) * PITCH;
    }
    template <class Value> __device__ Value &at(int row, int column) {
        return *reinterpret_cast<Value *>(values + start(row) + column);
    }
    template <class Value> __device__ const Value &at(int row, int column) const {
        return *reinterpret_cast<const Value *>(values + start(row) + column);
    }
    /* Of a row that holds values of the type `Stored`. */
    template <class Stored, int COUNT>
    __device__ run_of<Stored, COUNT> run(int row, int column) const {
        return *reinterpret_cast<const run_of<Stored, COUNT> *>(
            reinterpret_cast<const Stored *>(values + start(row)) + column);
    }
};

/* A tile in shared memory. Row g of half h gives column 2g + h of a product. */
template <class Real, int TILES> using halves_of = strip_of<Real, TILES>[2];

/* Lane (g, t) has row g of each half of a tile, and of a product the same for the strip's rows 2t
 * and 2t + 1. Without tensor cores neighbours have the same t, which makes their reads one. */
template <class Real> struct tile_lane {
    static constexpr int T_STEP = ON_TENSOR_CORES<Real> ? 1 : 2;

    int number;

    __device__ int g() const {
        return T_STEP == 1 ? number >> 2 : (number >> 2 & 6) | (number & 1);
    }
    __device__ int t() const {
        return number >> (T_STEP - 1) & 3;
    }
    /* How far away the lane is that differs in a bit of g. */
    __device__ static int g_step(int bit) {
        return T_STEP == 2 && bit == 1 ? 1 : 4 * bit;
    }

    __device__ Real split_sums(Real first, Real second, int distance) const {
        return ::split_sums(number, first, second, distance);
    }

    /* The lane's pair of a product that is the k-th 16 columns of a strip; `odd` picks the row. */
    template <class Strip> __device__ pair_of<Real> &pair_in(Strip &strip, int k, int odd) const {
        return strip.template at<pair_of<Real>>(2 * t() + odd, k * TILE + 2 * g());
    }

    template <class Strip>
    __device__ void store(Strip &strip, int k, const tile_of<Real> &product) const {
        pair_in(strip, k, 0) = {product.values[0], product.values[2]};
        pair_in(strip, k, 1) = {product.values[1], product.values[3]};
    }
};

template <class Real, int TILES> struct row_tile {
    using vector = vector_of<Real>;
    using strip = strip_of<Real, TILES>;
    static constexpr int COUNT = vector::COUNT, STEPS = TILES * TILE / (4 * COUNT);

    tile_lane<Real> lane;
    vector parts[2][STEPS];

    __device__ explicit row_tile(tile_lane<Real> lane) : lane(lane) {}

    __device__ int column(int step) const {
        return (4 * step + lane.t()) * COUNT;
    }

    template <class Action> __device__ void for_each_part(Action action) {
#pragma unroll
        for (int k = 0; k < 2 * STEPS; k++)
            action(parts[k % 2][k / 2], k % 2, k / 2);
    }

    template <class Action> __device__ void for_each_value(Action action) {
        for_each_part([&](vector &part, int, int) {
#pragma unroll
            for (Real &value : part.values)
                action(value);
        });
    }

    __device__ void store(strip (&halves)[2]) {
        for_each_part([&](const vector &part, int half, int step) {
            halves[half].template at<vector>(lane.g(), column(step)) = part;
        });
    }

    /* The strips' rows may hold a narrower type. */
    template <class Stored> __device__ void load(const strip (&halves)[2]) {
        for_each_part([&](vector &part, int half, int step) {
            auto held = halves[half].template run<Stored, COUNT>(lane.g(), column(step));
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                part.values[i] = held.values[i];
        });
    }

    /* The k-th 16 columns of TILES tiles, transposed. */
    template <class Stored, class Strip>
    __device__ void load_transposed(const Strip (*tiles)[2], int k) {
#pragma unroll
        for (int step = 0; step < STEPS; step++)
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                int before = 4 * COUNT * step, row = (before % TILE + column(0) + i) / 2;
                auto held = tiles[before / TILE][i % 2].template run<Stored, 2>(
                    row, k * TILE + 2 * lane.g());
                parts[0][step].values[i] = held.values[0];
                parts[1][step].values[i] = held.values[1];
            }
    }

    /* T P', added to `sum`. */
    __device__ tile_of<Real> times(const strip &factor, tile_of<Real> sum = {}) const {
        if constexpr (ON_TENSOR_CORES<Real>)
            add_on_tensor_cores(factor, sum);
        else
            add_in_lanes(factor, sum);
        return sum;
    }

  private:
    __device__ void add_on_tensor_cores(const strip &factor, product_tile &sum) const {
        product_tile odd_steps{};
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            const double *upper = parts[0][step].values, *lower = parts[1][step].values;
            vector factors = factor.template at<vector>(lane.g(), column(step));
            multiply_add(step % 2 ? odd_steps : sum, {{upper[0], lower[0], upper[1], lower[1]}},
                         {{factors.values[0], factors.values[1]}});
        }
        add_to(sum, odd_steps);
    }

    /* Each lane takes all of the strip's rows over its own columns. */
    __device__ void add_in_lanes(const strip &factor, tile_of<Real> &sum) const {
        Real own[2][PANEL] = {};
#pragma unroll
        for (int k = 0; k < STEPS * PANEL; k++) {
            int step = k / PANEL, row = k % PANEL;
            vector factors = factor.template at<vector>(row, column(step));
#pragma unroll
            for (int i = 0; i < 2 * COUNT; i++)
                own[i % 2][row] =
                    fma(parts[i % 2][step].values[i / 2], factors.values[i / 2], own[i % 2][row]);
        }
#pragma unroll
        for (int k = 0; k < 4; k++) {
            constexpr int STEP = tile_lane<Real>::T_STEP;
            const Real *of = own[k / 2] + k % 2;
            sum.values[k] += lane.split_sums(lane.split_sums(of[0], of[4], 2 * STEP),
                                             lane.split_sums(of[2], of[6], 2 * STEP), STEP);
        }
    }
};
