/* A thread block's tiles of W'W, and its columns of b'W. Each warp takes a part of the inner sum,
 * in batches that the caller spreads among its other work: loads in bulk would hold that up. */
#pragma once

#include "cuda/infomax/long/long_relay.cuh"

template <class Shape> class gram_product {
    static constexpr int TILES = Shape::TILES;
    static constexpr int BATCH_STEPS = TILES == 1 ? Shape::WARP_STEPS : 1,
                         BATCHES = Shape::WARP_STEPS / BATCH_STEPS;
    static constexpr int FIRST_PLACE = long_shared<Shape>::GRAM_PARTS;
    /* Where rows are moved, the first two warps have the most to score, and send nothing. */
    static constexpr int FIRST_SENDERS = Shape::MOVES_ROWS ? 1 : 0, BIAS_WARP = 5;
    static constexpr int RIGHT = 2 * TILES, BIAS = RIGHT + TILES, PAIRS_A_STEP = BIAS + 1;

    const long_seat<Shape> &seat;
    double2 pairs[BATCH_STEPS * PAIRS_A_STEP] = {};
    product_tile tiles[TILES][TILES] = {};
    double bias_products[TILES] = {};

    __device__ const double2 *place(int batch, int k) const {
        int step = seat.warp * Shape::WARP_STEPS + batch * BATCH_STEPS + k / PAIRS_A_STEP;
        k %= PAIRS_A_STEP;
        if (k == BIAS)
            return seat.work.biases[seat.tag()] + step * 4 + lane_t();
        int square = k < RIGHT ? 2 * seat.first_tile + k : seat.rank * TILES + k - RIGHT;
        return seat.work.transposed[seat.tag()] + seat.place_in(step, square);
    }

    __device__ void add_batch(int batch) {
        await_pairs(pairs, seat.paired_tag(), [&](int k) { return place(batch, k); });
#pragma unroll
        for (int k = 0; k < BATCH_STEPS * TILES; k++) {
            const double2 *step = pairs + k / TILES * PAIRS_A_STEP;
            int panel = k % TILES;
            double2 right = step[RIGHT + panel];
#pragma unroll
            for (int tile = 0; tile < TILES; tile++) {
                double2 upper = step[2 * tile], lower = step[2 * tile + 1];
                left_tile left{{upper.x, lower.x, upper.y, lower.y}};
                multiply_add(tiles[tile][panel], left, {{right.x, right.y}});
            }
            bias_products[panel] =
                fma(step[BIAS].x, right.x, fma(step[BIAS].y, right.y, bias_products[panel]));
        }
    }

  public:
    __device__ explicit gram_product(const long_seat<Shape> &of) : seat(of) {}

    /* Adds the batch before this one, and asks for this. The last is left to `finish`. */
    template <int BATCH> __device__ void advance() {
        if (BATCH >= BATCHES || !seat.has_columns)
            return;
        if (BATCH > 0)
            add_batch(BATCH - 1);
#pragma unroll
        for (int k = 0; k < BATCH_STEPS * PAIRS_A_STEP; k++)
            pairs[k] = receive(place(BATCH, k));
    }

    /* Leaves the warp's parts in shared memory. */
    __device__ void finish() {
        if (!seat.has_columns)
            return;
        add_batch(BATCHES - 1);
#pragma unroll
        for (int k = 0; k < TILES * TILES; k++) {
            const product_tile &tile = tiles[k / TILES][k % TILES];
            seat.leave_part(FIRST_PLACE + k, tile.pair(0), tile.pair(1));
        }
#pragma unroll
        for (int panel = 0; panel < TILES; panel++) {
            double sum = sum_over_lanes(bias_products[panel], 1, 4);
            if (lane_t() == 0)
                seat.space().step().bias_products[seat.warp][panel * SQUARE + lane_g()] = sum;
        }
    }

    /* Once the thread block has met. The matrix is symmetric, so it serves as its own transpose. */
    __device__ void send() const {
        const int k = seat.warp / 2 - FIRST_SENDERS, half = seat.warp % 2;
        if (seat.has_columns && k >= 0 && k < TILES * TILES)
            send_tagged{seat.tag()}(
                seat.work.gram[seat.place_in(seat.rank * TILES + k % TILES,
                                             2 * (seat.first_tile + k / TILES) + half)],
                seat.sum_parts(FIRST_PLACE + k, half));
        if (Shape::MOVES_ROWS && seat.has_columns && seat.first_tile == 0 &&
            seat.warp == BIAS_WARP && seat.lane < SQUARE)
            send_tagged{seat.tag()}(seat.work.bias_products[seat.rank * SQUARE + seat.lane],
                                    seat.bias_product(seat.lane));
    }
};
