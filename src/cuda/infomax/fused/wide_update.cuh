/* One block update in the wide kernel. With X the block and R this thread block's band of rows:
 *
 *   U = W_R X + b,  Z = K tanh U + U     for its share of the samples
 *   T = I + rate (B I - Z U')            for its share of the components
 *   W_R = T W + momentum D               for its share of the columns
 *
 * Its warps split each inner sum, so that it reads every value from L2 once. */
#pragma once

#include "cuda/infomax/fused/wide_layout.cuh"
#include "cuda/tensor/tanh.cuh"

struct wide_updater {
    wide_thread &own;
    const device_training &training = own.training;
    const wide_workspace &work = own.work;
    wide_shared &shared = own.shared;
    const int half = own.warp % BAND_TILES,
              tile = own.band * BAND_TILES + half; /* that it finishes */
    const span columns = span{0, own.steps}.part(own.rank, own.grid.ranks);
    const span samples =
        span{0, squares_in(int(training.plan.block))}.part(own.rank, own.grid.ranks);
    const double rate = training.header->rate;
    bool sound = true;

    __device__ square_view band_of(double *matrix, int width) const {
        return view_squares(matrix, width).from(own.band * BAND_SQUARES);
    }

    __device__ square_view state(double *matrix) const {
        return view_rows(matrix, training.padded);
    }

    /* The state is padded to tiles only. */
    __device__ bool has_state() const {
        return tile * TILE < training.padded;
    }

    __device__ void share_weights(int panel, const product_tile &weights, int block) const {
        view_squares(work.weights, own.side).store_left(tile, panel, weights);
#pragma unroll
        for (int k = 0; k < 4; k++)
            work.transposed[block % 2][right_index(panel * SQUARE + product_tile::column(k),
                                                   tile * TILE + product_tile::row(k), own.side)] =
                weights.values[k];
    }

    __device__ void load_state() const {
        for (int panel = columns.first + own.warp / BAND_TILES; panel < columns.end && has_state();
             panel += PANEL_WARPS)
            share_weights(panel, state(training.weights).load_right(tile, panel), 0);
        if (own.leads_row)
            shared.bias[own.kept] = own.keeps ? training.bias[own.kept_row] : 0;
    }

    /* Every update has stored the weights. */
    __device__ void store_state() const {
        if (!sound)
            training.header->blown_up = 1;
        if (own.rank == 0 && own.keeps)
            training.bias[own.kept_row] = shared.bias[own.kept];
    }

    template <int PANELS>
    __device__ void store_warp_part(square_view left, square_view right, int steps) const {
        band_product<PANELS> product;
        product.add(left, right, span{0, steps}.part(own.warp, BAND_WARPS));
#pragma unroll
        for (int k = 0; k < BAND_SQUARES * PANELS; k++)
            shared.warp_parts[own.warp][k / PANELS][k % PANELS][lane_number()] =
                product.pair(k / PANELS, k % PANELS);
    }

    __device__ product_tile sum_warp_parts(int panel) const {
        auto part = [&](int warp, int square) {
            return shared.warp_parts[warp][2 * half + square][panel][lane_number()];
        };
        double2 upper = part(0, 0), lower = part(0, 1);
#pragma unroll
        for (int warp = 1; warp < BAND_WARPS; warp++) {
            upper = upper + part(warp, 0);
            lower = lower + part(warp, 1);
        }
        return {{upper.x, upper.y, lower.x, lower.y}};
    }

    /* Calls `finish(panel, tile)` on this warp's tiles of left * right', each time after
     * `prepare()`. */
    template <class Prepare, class Finish>
    __device__ void multiply(square_view left, square_view right, int steps, span panels,
                             Prepare prepare, Finish finish) const {
        for_each_piece(panels, [&](span piece) {
            if (piece.first != panels.first)
                __syncthreads();
            with_panel_count(piece.count(), [&](auto count) {
                store_warp_part<decltype(count)::value>(left, right.from(piece.first), steps);
            });
            prepare();
            __syncthreads();
            for (int k = own.warp / BAND_TILES; k < piece.count(); k += PANEL_WARPS)
                finish(piece.first + k, sum_warp_parts(k));
        });
    }

    /* `await_signs()` is called at least once, and before they are needed. */
    template <class Await> __device__ void score(const double *block, Await await_signs) const {
        bool extended = training.plan.extended != 0;
        double gain = extended ? 1 : 0.5, linear = extended ? 1 : 0, tanh_sums[2] = {};
        auto finish = [&](int panel, product_tile u) {
            product_tile z;
#pragma unroll
            for (int k = 0; k < 4; k++) {
                int row = half * TILE + product_tile::row(k);
                bool is_real = panel * SQUARE + product_tile::column(k) < int(training.plan.block);
                u.values[k] = is_real ? u.values[k] + shared.bias[row] : 0;
                double y = quick_tanh(gain * u.values[k]);
                z.values[k] = fma(extended ? shared.signs[row] : 1, y, linear * u.values[k]);
                tanh_sums[k / 2] += y;
            }
            view_squares(work.projected, training.padded_block).store_right(tile, panel, u);
            view_squares(work.scores, training.padded_block).store_left(tile, panel, z);
        };
        multiply(band_of(work.weights, own.side), view_rows(block, training.pitch), own.steps,
                 samples, await_signs, finish);
        await_signs(); /* a rank may have no samples */
        double2 sums = sum_over_lanes(double2{tanh_sums[0], tanh_sums[1]}, 1, 4);
        if (lane_t() < 2)
            shared.tanh_sums[own.warp / BAND_TILES][half * TILE + lane_t() * SQUARE + lane_g()] =
                lane_t() ? sums.y : sums.x;
    }

    __device__ void post_tanh_sums(int block) const {
        if (own.warp != 1) /* the first is busy at the barrier */
            return;
        double sum = 0;
#pragma unroll
        for (int from = 0; from < PANEL_WARPS; from++)
            sum += shared.tanh_sums[from][lane_number()];
        work.tanh_parts[block % 2][own.rank * own.side + own.band * BAND + lane_number()] = sum;
    }

    __device__ void move_bias(int block) const {
        double sum = own.sum_parts(work.tanh_parts[block % 2], own.grid.ranks);
        if (own.keeps && training.plan.learns_bias)
            shared.bias[own.kept] -= (training.plan.extended ? 2 : 1) * rate * sum;
    }

    __device__ void form_factor() const {
        int size = int(training.plan.block);
        auto finish = [&](int panel, product_tile part) {
#pragma unroll
            for (int k = 0; k < 4; k++) {
                bool is_diagonal =
                    tile * TILE + product_tile::row(k) == panel * SQUARE + product_tile::column(k);
                part.values[k] =
                    is_diagonal ? fma(rate, size - part.values[k], 1.0) : -rate * part.values[k];
            }
            view_squares(work.factor, own.side).store_left(tile, panel, part);
        };
        multiply(
            band_of(work.scores, training.padded_block),
            view_squares(work.projected, training.padded_block), squares_in(size), columns, [] {},
            finish);
    }

    __device__ void add_momentum(int panel, product_tile &weights) const {
        product_tile before = state(training.weights).load_right(tile, panel);
        product_tile velocity = state(training.velocity).load_right(tile, panel);
#pragma unroll
        for (int k = 0; k < 4; k++) {
            weights.values[k] = fma(training.plan.momentum, velocity.values[k], weights.values[k]);
            velocity.values[k] = weights.values[k] - before.values[k];
        }
        state(training.velocity).store_right(tile, panel, velocity);
    }

    __device__ void move_weights(int block) {
        auto finish = [&](int panel, product_tile weights) {
            if (!has_state())
                return;
            if (training.velocity)
                add_momentum(panel, weights);
            share_weights(panel, weights, block + 1);
            state(training.weights).store_right(tile, panel, weights);
#pragma unroll
            for (double weight : weights.values)
                sound &= weight_is_sound(weight);
        };
        multiply(
            band_of(work.factor, own.side), view_squares(work.transposed[block % 2], own.side),
            own.steps, columns, [] {}, finish);
    }
};
