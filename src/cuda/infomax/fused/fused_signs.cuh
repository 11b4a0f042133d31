/* Sign estimation in the fused kernel. The ranks split the rows of W and the groups split the
 * pool's slice; each group then gathers the sums of powers for its own rows and judges them. */
#pragma once

#include "cuda/infomax/fused/fused_layout.cuh"

template <class Shape> struct pool_projector {
    static constexpr int SHARE = Shape::SHARE, GROUPS = Shape::GROUPS, STEPS = Shape::PADDED / 8;
    static constexpr int AHEAD = STEPS <= 4 ? STEPS : STEPS / 2; /* steps of samples in flight */

    fused_shared<Shape> &shared;
    const fused_exchange<Shape> &exchange;
    const int rank, group, warp;

    /* Within each 8 channels, both factors take 2t and 2t + 1 for t and t + 4, so that a lane's
     * two values of a sample come in one load. */
    __device__ void stage_rows(epoch when) {
        double rows[8 * SHARE];
        auto peek = [&] {
#pragma unroll
            for (int k = 0; k < 8 * SHARE; k++) {
                int channel = warp * TILE + k / 4 % 2 * 8 + 2 * lane_t() + k / 2 % 2;
                rows[k] = Shape::has_rows(rank, k / 8)
                              ? epoch::peek(exchange.weight(when, (rank * SHARE + k / 8) * TILE,
                                                            lane_g() + k % 2 * 8, channel))
                              : when.blank();
            }
        };
        peek();
        when.await(rows, peek);
#pragma unroll
        for (int k = 0; k < 8 * SHARE; k += 2)
            shared.estimate.rows[k / 8][2 * warp + k / 4 % 2][k / 2 % 2][lane_number()] = {
                rows[k], rows[k + 1]};
    }

    /* Shared memory leaves little L1 for loads in flight, so each must be short: from L2. */
    __device__ void prefetch(const double *slice, int tiles) const {
        for (int tile = (lane_number() * Shape::RANKS + rank) * GROUPS + group; tile < tiles;
             tile += 32 * Shape::RANKS * GROUPS)
            prefetch_to_l2(slice + tile * TILE * Shape::PITCH, fused_shared<Shape>::TILE_BYTES);
    }

    __device__ static right_tile load_samples(const double *tile, int half, int step) {
        double2 pair = __ldg(reinterpret_cast<const double2 *>(
            tile + (8 * half + lane_g()) * Shape::PITCH + 8 * step + 2 * lane_t()));
        return {{pair.x, pair.y}};
    }

    __device__ left_tile load_rows(int k, int step) const {
        double2 first = shared.estimate.rows[k][step][0][lane_number()];
        double2 second = shared.estimate.rows[k][step][1][lane_number()];
        return {{first.x, first.y, second.x, second.y}};
    }

    /* Leaves this warp's sums of squares and fourth powers in shared memory. */
    __device__ void sum_powers(const double *slice, int tiles) {
        constexpr int STRIDE = GROUPS * MATRIX_WARPS, TILE_VALUES = TILE * Shape::PITCH;
        int tile = warp * GROUPS + group;
        auto tile_at = [&](int number) { return slice + min(number, tiles - 1) * TILE_VALUES; };
        double2 sums[2 * SHARE] = {};
        right_tile samples[AHEAD][2];
#pragma unroll
        for (int k = 0; k < 2 * AHEAD; k++)
            samples[k / 2][k % 2] = load_samples(tile_at(tile), k % 2, k / 2);

        for (; tile < tiles; tile += STRIDE) {
            product_tile projected[SHARE][2] = {};
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
#pragma unroll
                for (int k = 0; k < SHARE; k++) {
                    left_tile rows = load_rows(k, step);
                    multiply_add(projected[k][0], rows, samples[step % AHEAD][0]);
                    multiply_add(projected[k][1], rows, samples[step % AHEAD][1]);
                }
                const double *later = tile_at(step + AHEAD < STEPS ? tile : tile + STRIDE);
                samples[step % AHEAD][0] = load_samples(later, 0, (step + AHEAD) % STEPS);
                samples[step % AHEAD][1] = load_samples(later, 1, (step + AHEAD) % STEPS);
            }
#pragma unroll
            for (int k = 0; k < 8 * SHARE; k++) {
                double a = projected[k / 8][k / 4 % 2].values[k % 4], square = a * a;
                double2 &sum = sums[k / 8 * 2 + k / 2 % 2];
                sum = {sum.x + square, fma(square, square, sum.y)};
            }
        }
#pragma unroll
        for (int k = 0; k < 2 * SHARE; k++) {
            double2 sum = sum_over_lanes(sums[k], 1, 4);
            if (lane_t() == 0)
                shared.estimate.power_sums[warp][8 * k + lane_g()] = sum;
        }
    }
};

/* Out of line, so that its addresses do not take registers from the block updates around it. */
template <class Shape>
__device__ __noinline__ void project_pool(const fused_exchange<Shape> &exchange, epoch weights,
                                          const double *slice, int tiles) {
    pool_projector<Shape> projector{block_shared<Shape>(), exchange, int(blockIdx.x),
                                    int(blockIdx.y), warp_number()};
    if (projector.warp < Shape::TILES)
        projector.stage_rows(weights);
    else if (projector.warp == BIAS_WARP)
        projector.prefetch(slice, tiles);
    team_sync();
    if (projector.warp < MATRIX_WARPS)
        projector.sum_powers(slice, tiles);
    team_sync();
}

template <class Shape> struct sign_estimator {
    static constexpr int SHARE = Shape::SHARE, GROUPS = Shape::GROUPS;

    const device_training &training;
    fused_shared<Shape> &shared;
    fused_exchange<Shape> &exchange;
    const int rank, group, warp;
    sign_schedule schedule;
    epoch estimate{0};
    bool unsettled = false;
    double kurtosis = 0; /* of row lane % PANEL, in the bias warp */

    __device__ int own_row() const {
        return group * PANEL + lane_number() % PANEL;
    }

    __device__ void load_state() {
        if (warp == BIAS_WARP) {
            kurtosis = training.kurtosis[own_row()];
            if (lane_number() < PANEL)
                shared.signs[lane_number()] = training.signs[own_row()];
        }
    }

    __device__ void store_state() {
        settle();
        if (rank == 0 && warp == BIAS_WARP && lane_number() < PANEL) {
            training.kurtosis[own_row()] = kurtosis;
            training.signs[own_row()] = shared.signs[lane_number()];
        }
        if (rank == 0 && group == 0 && threadIdx.x == 0)
            training.header->schedule = schedule;
    }

    __device__ void post_sums() {
        int lane = lane_number(), row = rank * SHARE * TILE + lane;
        if (lane >= SHARE * TILE || row >= Shape::PADDED)
            return;
        double2 sum{};
#pragma unroll
        for (int from = 0; from < MATRIX_WARPS; from++) {
            sum.x += shared.estimate.power_sums[from][lane].x;
            sum.y += shared.estimate.power_sums[from][lane].y;
        }
        estimate.post(exchange.power_sums[estimate.buffer()][row / PANEL][group][row % PANEL], sum);
    }

    __device__ void judge() {
        constexpr int COUNT = 2 * ((GROUPS + 3) / 4);
        int lane = lane_number();
        double parts[COUNT];
        auto peek = [&] {
#pragma unroll
            for (int k = 0; k < COUNT; k++) {
                int from = k / 2 * 4 + lane / PANEL;
                parts[k] = from < GROUPS
                               ? epoch::peek(&exchange.power_sums[estimate.buffer()][group][from]
                                                                 [lane % PANEL][k % 2])
                               : estimate.blank();
            }
        };
        peek();
        estimate.await(parts, peek);
        double2 sum{};
#pragma unroll
        for (int k = 0; k < COUNT; k += 2)
            sum = {sum.x + parts[k], sum.y + parts[k + 1]};
        sum = sum_over_lanes(sum, PANEL, 32);

        bool changed = false;
        if (lane < PANEL && own_row() < training.plan.components) {
            kurtosis = smoothed_kurtosis(kurtosis, sum.x, sum.y, training.slice);
            changed = sign_of_kurtosis(kurtosis) != shared.signs[lane];
            shared.signs[lane] = sign_of_kurtosis(kurtosis);
        }
        changed = __any_sync(~0U, changed);
        if (rank == 0 && lane == 0)
            estimate.post(&exchange.signs_changed[estimate.buffer()][group], double(changed));
    }

    /* Learns whether any group's signs changed. Left until a block later, when all have posted. */
    __device__ void settle() {
        if (!unsettled)
            return;
        double changed[1];
        auto peek = [&] {
            changed[0] =
                epoch::peek(&exchange.signs_changed[estimate.buffer()][lane_number() % GROUPS]);
        };
        peek();
        estimate.await(changed, peek);
        sign_schedule_advance(&schedule, __any_sync(~0U, changed[0] != 0));
        estimate.number++;
        unsettled = false;
    }

    /* `weights` is the epoch that the block with this number has just posted. */
    __device__ void after_block(int64_t block_number, epoch weights) {
        settle();
        if (block_number != schedule.due)
            return;
        project_pool(exchange, weights,
                     static_cast<const double *>(training.pool) +
                         pool_offset(&training, block_number),
                     training.padded_slice / TILE);
        if (warp == BIAS_WARP) {
            post_sums();
            judge();
        }
        team_sync();
        unsettled = true;
    }
};
