/* One block update in the fused kernel. With X the block and R this group's rows:
 *
 *   U = W_R X + b,  Z = K tanh U + U     a warp per tile of this rank's samples
 *   M = Z X'                             a warp per tile of channels; summed over the cluster
 *   G = M W_J' + (Z 1) b_J'              for this rank's rows J, which their groups have posted
 *   W_R += rate (B W_R - G W_J)          summed over the cluster, then posted
 *
 * Only G needs other groups' rows, so those travel while U and M are formed. */
#pragma once

#include "cuda/infomax/fused/fused_layout.cuh"
#include "cuda/runtime/cycle_counts.cuh"
#include "cuda/tensor/tanh.cuh"

template <class Shape> struct block_updater {
    using shared_type = fused_shared<Shape>;
    static constexpr int TILES = Shape::TILES, RANKS = Shape::RANKS, SHARE = Shape::SHARE;
    static constexpr int PITCH = Shape::PITCH;

    const device_training &training;
    shared_type &shared;
    fused_exchange<Shape> &exchange;
    const int rank, group, warp;
    const tile_range tiles;
    const double rate;
    ring_cursor<shared_type::SLOTS> ring{};
    product_tile weights{}, velocity{}; /* this warp's channels of the group's rows */
    bool sound = true;
    cycle_counts<10> cycles;

    __device__ int state_index(int k) const {
        return (group * PANEL + product_tile::column(k)) * Shape::PADDED + warp * TILE +
               product_tile::row(k);
    }

    __device__ void load_state() {
        if (warp < TILES) {
#pragma unroll
            for (int k = 0; k < 4; k++) {
                weights.values[k] = training.weights[state_index(k)];
                velocity.values[k] = training.velocity ? training.velocity[state_index(k)] : 0;
            }
            share_weights(epoch{0});
        } else if (warp == BIAS_WARP && lane_number() < PANEL) {
            shared.bias[lane_number()] = training.bias[group * PANEL + lane_number()];
            post_bias(epoch{0});
        }
    }

    __device__ void store_state() const {
        if (!sound)
            training.header->blown_up = 1;
        if (rank == 0 && warp < TILES) {
#pragma unroll
            for (int k = 0; k < 4; k++) {
                training.weights[state_index(k)] = weights.values[k];
                if (training.velocity)
                    training.velocity[state_index(k)] = velocity.values[k];
            }
        } else if (rank == 0 && warp == BIAS_WARP && lane_number() < PANEL) {
            training.bias[group * PANEL + lane_number()] = shared.bias[lane_number()];
        }
    }

    __device__ void share_weights(epoch when) {
        if (warp % RANKS == rank)
#pragma unroll
            for (int half = 0; half < 2; half++)
                when.post(&exchange.weights[when.buffer()][group][warp * TILE + lane_g() + 8 * half]
                                           [2 * lane_t()],
                          weights.pair(half));
        store_product(shared.weights + warp * TILE_PANEL, weights);
    }

    __device__ void post_bias(epoch when) {
        if (rank == 0)
            when.post(&exchange.bias[when.buffer()][group * PANEL + lane_number()],
                      shared.bias[lane_number()]);
    }

    /* U and Z for one tile of samples, the `warp`-th of the round. */
    __device__ void score(int tile) {
        auto place = ring.after(warp);
        const double *x = shared.samples[place.slot];
        double2 bias = reinterpret_cast<double2 *>(shared.bias)[lane_t()];
        double2 signs = reinterpret_cast<double2 *>(shared.signs)[lane_t()];
        product_tile u[2] = {{{bias.x, bias.y, bias.x, bias.y}}, {}}, z, y;
        shared.filled[place.slot].wait(place.parity);
        cycles.lap(0);
#pragma unroll
        for (int step = 0; step < 2 * TILES; step++)
            multiply_add(u[step % 2],
                         make_left([&](int t, int i) { return x[t * PITCH + 8 * step + i]; }),
                         load_right(shared.weights + step * 8 * PANEL));
        add_to(u[0], u[1]);

        bool extended = training.plan.extended != 0;
        int real_samples = int(training.plan.block) - tile * TILE;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            double value = product_tile::row(k) < real_samples ? u[0].values[k] : 0;
            y.values[k] = quick_tanh(value * (extended ? 1 : 0.5));
            z.values[k] = fma(k % 2 ? signs.y : signs.x, y.values[k], extended ? value : 0);
        }
        store_product(shared.update.scores + warp * TILE_PANEL, z);
        store_product(shared.update.tanhs + warp * TILE_PANEL, y);
    }

    /* Scores the rank's tiles in rounds, and runs `absorb(tiles)` on each; a rank without any has
     * one empty round. `before_last()` starts loads that the last round will hide. Returns the
     * tiles of that round, which the caller must leave. */
    template <class Absorb, class Start>
    __device__ int for_each_round(Absorb absorb, Start before_last) {
        int count;
        for (int done = 0;; done += count) {
            count = min(tiles.count - done, shared_type::ROUND);
            if (warp < count)
                score(tiles.first + done + warp);
            team_sync();
            cycles.lap(1);
            if (done + count == tiles.count)
                break;
            absorb(count);
            team_sync();
            leave_tiles(count);
        }
        before_last();
        absorb(count);
        return count;
    }

    /* Only once the values read from them have been used: the arrival can overtake reads that are
     * queued behind slow global loads, and the copy engine would overwrite what they read. */
    __device__ void leave_tiles(int count) {
        for (int tile = 0; tile < count && warp < TILES; tile++)
            shared.emptied[ring.after(tile).slot].arrive();
        ring = ring.after(count);
    }

    __device__ void add_moments(int count, product_tile (&moments)[2]) {
#pragma unroll 2
        for (int tile = 0; tile < count; tile++) {
            const double *x = shared.samples[ring.after(tile).slot] + warp * TILE;
#pragma unroll
            for (int half = 0; half < 2; half++)
                multiply_add(moments[half],
                             make_left([&](int i, int t) { return x[(8 * half + t) * PITCH + i]; }),
                             load_right(shared.update.scores + (2 * tile + half) * 8 * PANEL));
        }
    }

    __device__ void send_to_cluster(double2 *place, double2 pair, phase_barrier &barrier) {
#pragma unroll
        for (int ahead = 1; ahead < RANKS; ahead++)
            send_to_rank((rank + ahead) % RANKS, place, pair, barrier);
        *place = pair;
    }

    __device__ void send_to_cluster(double *panel, const product_tile &part,
                                    phase_barrier &barrier) {
        send_to_cluster(product_place(panel, 0), part.pair(0), barrier);
        send_to_cluster(product_place(panel, 1), part.pair(1), barrier);
    }

    __device__ static void receive(phase_barrier &barrier, int bytes_per_rank, epoch when) {
        if (RANKS > 1 && lane_number() == 0)
            barrier.arrive_expecting((RANKS - 1) * bytes_per_rank);
        __syncwarp();
        if (RANKS > 1)
            barrier.wait(when.number & 1);
    }

    /* This warp's channels of W_J as left tiles: 8 values per tile of rows, for G and then for the
     * step, which needs them transposed. */
    __device__ void peek_rows(epoch when, double (&rows)[16 * SHARE]) const {
#pragma unroll
        for (int part = 0; part < 2 * SHARE; part++) {
            int half = part % 2, first = (rank * SHARE + part / 2) * TILE;
            auto peek = [&](int row, int channel) {
                return Shape::has_rows(rank, part / 2)
                           ? epoch::peek(exchange.weight(when, first, row, warp * TILE + channel))
                           : when.blank();
            };
            left_tile across = make_left([&](int j, int i) { return peek(j, 8 * half + i); });
            left_tile down = make_left([&](int i, int j) { return peek(8 * half + j, i); });
#pragma unroll
            for (int k = 0; k < 4; k++) {
                rows[4 * part + k] = across.values[k];
                rows[8 * SHARE + 4 * part + k] = down.values[k];
            }
        }
    }

    __device__ static left_tile left_at(const double *values) {
        return {{values[0], values[1], values[2], values[3]}};
    }

    __device__ void store_gradient_part(const double *rows) {
        right_tile moments[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int offset = warp * TILE_PANEL + half * 8 * PANEL;
            moments[half] = load_right(shared.moment_parts[0] + offset);
#pragma unroll
            for (int from = 1; from < RANKS; from++)
                add_to(moments[half], load_right(shared.moment_parts[from] + offset));
        }
#pragma unroll
        for (int k = 0; k < SHARE; k++) {
            product_tile part{};
            multiply_add(part, left_at(rows + 8 * k), moments[0]);
            multiply_add(part, left_at(rows + 8 * k + 4), moments[1]);
            store_product(shared.update.gradient_parts[warp] + k * TILE_PANEL, part);
        }
    }

    __device__ void sum_gradient() {
        team_sync();
        cycles.lap(5);
        if (threadIdx.x < SHARE * TILE_PANEL) {
            double sum = shared.update.gradient_parts[0][threadIdx.x];
#pragma unroll
            for (int part = 1; part <= TILES; part++)
                sum += shared.update.gradient_parts[part][threadIdx.x];
            shared.update.gradient[threadIdx.x] = sum;
        }
        team_sync();
    }

    __device__ void apply_step(epoch when) {
        product_tile step = load_product(shared.step_parts[0] + warp * TILE_PANEL);
#pragma unroll
        for (int from = 1; from < RANKS; from++)
            add_to(step, load_product(shared.step_parts[from] + warp * TILE_PANEL));
#pragma unroll
        for (int k = 0; k < 4; k++) {
            double &weight = weights.values[k], &change = velocity.values[k];
            change = fma(rate, fma(double(training.plan.block), weight, -step.values[k]),
                         training.plan.momentum * change);
            weight += change;
        }
        share_weights(epoch{when.number + 1});
    }

    __device__ void update_weights(epoch when) {
        product_tile moments[2] = {}, step[2] = {};
        double rows[16 * SHARE];
        auto absorb = [&](int count) { add_moments(count, moments); };
        int last_tiles = for_each_round(absorb, [&] { peek_rows(when, rows); });
        add_to(moments[0], moments[1]);
        send_to_cluster(shared.moment_parts[rank] + warp * TILE_PANEL, moments[0],
                        shared.moments_in[warp]);
        leave_tiles(last_tiles);
        cycles.lap(2);
        receive(shared.moments_in[warp], TILE_PANEL * sizeof(double), when);
        cycles.lap(3);
        /* Any sooner, and the compiler would make the send wait for these loads. */
        when.await(rows, [&] { peek_rows(when, rows); });
        cycles.lap(4);
        store_gradient_part(rows);
        sum_gradient();

#pragma unroll
        for (int part = 0; part < 2 * SHARE; part++)
            multiply_add(step[part % 2], left_at(rows + 8 * SHARE + 4 * part),
                         load_right(shared.update.gradient + part * 8 * PANEL));
        add_to(step[0], step[1]);
        send_to_cluster(shared.step_parts[rank] + warp * TILE_PANEL, step[0],
                        shared.steps_in[warp]);
        cycles.lap(6);
        receive(shared.steps_in[warp], TILE_PANEL * sizeof(double), when);
        cycles.lap(7);
        apply_step(when);
        team_sync();
#pragma unroll
        for (int k = 0; k < 4; k++)
            sound &= weight_is_sound(weights.values[k]);
        cycles.lap(8);
    }

    /* The sums of Z and of tanh over the cluster's samples, for row lane % PANEL. */
    template <class Start> __device__ double2 sum_scores(epoch when, Start before_last) {
        int lane = lane_number(), index = panel_index(lane / PANEL, lane % PANEL);
        double2 sums{};
        auto add_scores = [&](int count) {
            for (int tile = 0; tile < count; tile++) {
                const double *z = shared.update.scores + tile * TILE_PANEL + index;
                const double *y = shared.update.tanhs + tile * TILE_PANEL + index;
                sums.x += (z[0] + z[32]) + (z[64] + z[96]);
                sums.y += (y[0] + y[32]) + (y[64] + y[96]);
            }
        };
        leave_tiles(for_each_round(add_scores, before_last));
        sums = sum_over_lanes(sums, PANEL, 32);
        if (lane < PANEL)
            send_to_cluster(&shared.sum_parts[rank][lane], sums, shared.moments_in[BIAS_WARP]);
        receive(shared.moments_in[BIAS_WARP], PANEL * sizeof(double2), when);
        sums = {};
#pragma unroll
        for (int from = 0; from < RANKS; from++) {
            sums.x += shared.sum_parts[from][lane % PANEL].x;
            sums.y += shared.sum_parts[from][lane % PANEL].y;
        }
        return sums;
    }

    __device__ void update_bias(epoch when) {
        double theirs[2 * SHARE]; /* b_J, by the rows of a product tile */
        auto peek_bias = [&] {
#pragma unroll
            for (int k = 0; k < 2 * SHARE; k++)
                theirs[k] =
                    Shape::has_rows(rank, k / 2)
                        ? epoch::peek(
                              &exchange.bias[when.buffer()][rank * SHARE * TILE + 8 * k + lane_g()])
                        : when.blank();
        };
        double2 sums = sum_scores(when, peek_bias);
        double even = __shfl_sync(~0U, sums.x, 2 * lane_t());
        double odd = __shfl_sync(~0U, sums.x, 2 * lane_t() + 1);
        when.await(theirs, peek_bias);
#pragma unroll
        for (int k = 0; k < SHARE; k++)
            store_product(shared.update.gradient_parts[TILES] + k * TILE_PANEL,
                          {{theirs[2 * k] * even, theirs[2 * k] * odd, theirs[2 * k + 1] * even,
                            theirs[2 * k + 1] * odd}});
        sum_gradient();
        if (lane_number() < PANEL && training.plan.learns_bias)
            shared.bias[lane_number()] -= (training.plan.extended ? 2 : 1) * rate * sums.y;
        team_sync();
        /* Not sooner: a post tells other groups that every rank here has read their last one. */
        if (lane_number() < PANEL)
            post_bias(epoch{when.number + 1});
    }

    __device__ void update(epoch when) {
        if (warp < TILES) {
            update_weights(when);
        } else if (warp == BIAS_WARP) {
            update_bias(when);
        } else {
            leave_tiles(for_each_round([](int) {}, [] {}));
            sum_gradient();
            team_sync();
        }
    }
};
