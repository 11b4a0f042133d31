/* The two teams of the fused kernel that multiply by W. Each `run` returns the first block that it
 * has not done. */
#pragma once

#include "cuda/infomax/fused/fused_ring.cuh"
#include "cuda/infomax/fused/fused_signs.cuh"
#include "cuda/runtime/cycle_counts.cuh"

template <class Shape> struct gradient_team {
    using Real = typename Shape::Real;
    static constexpr int BLOCKS_AHEAD = 2;

    const team_member<Shape> &me;
    fused_shared<Shape> &shared = me.shared();

    __device__ void multiply(int block, cycle_counts<6> &cycles) {
        posted_rows<Shape> rows{me};
        rows.await(epoch{block}, me.warp);
        rows_stored::attend();
        cycles.lap(1);
        moments_summed::attend();
        cycles.lap(2);
        tile_of<Real> from_bias;
#pragma unroll
        for (int k = 0; k < 4; k++)
            from_bias.values[k] =
                rows.bias[k / 2] * shared.margin(shared.moments, 2 * me.lane.t() + k % 2);
        me.lane.store(shared.gradient, me.warp, rows.tile.times(shared.moments, from_bias));
    }

    __device__ int run(cycle_counts<6> &cycles) {
        int block = me.first;
        for (; me.goes_on_to(block); block++) {
            cycles.lap(0);
            if (me.warp == JUDGE_WARP)
                sign_judge<Shape>{me}.announce(block);
            if (Shape::RANKS == 1)
                prefetch_block(me, block + BLOCKS_AHEAD);
            if (me.has_tile()) {
                multiply(block, cycles);
            } else {
                rows_stored::attend();
                moments_summed::attend();
            }
            gradient_formed::attend();
            cycles.lap(3);
        }
        return block;
    }
};

/* Its threads keep the group's rows, in double whatever the products take. They also fill the ring,
 * add up Z and tanh, 16 lanes to a row, and see to the bias. */
template <class Shape> struct step_team {
    using Real = typename Shape::Real;
    using pair = typename Shape::pair;
    static constexpr int ROW_LANES = TEAM_THREADS / PANEL;

    const team_member<Shape> &me;
    const device_training &training = me.training;
    fused_shared<Shape> &shared = me.shared();
    const int thread = me.thread(), summed_row = thread / ROW_LANES;
    const bool keeps_bias = thread % ROW_LANES == ROW_LANES - 1;
    const Real rate = Real(training.header->rate), momentum = Real(training.plan.momentum);
    const Real size = Real(int(training.plan.block));
    /* Through a shuffle, or the compiler would read it anew at each use, which is slow. */
    const int group = __shfl_sync(~0U, int(blockIdx.y + threadIdx.x % 32), 0);
    kept_weights<Real> kept; /* the two pairs of a product */
    bool is_sound = true;

    __device__ int row(int odd) const {
        return Shape::first_row() + 2 * me.lane.t() + odd;
    }
    __device__ int column() const {
        return me.warp * TILE + 2 * me.lane.g();
    }
    __device__ int state_index(int k) const {
        return row(k / 2) * Shape::WIDTH + column() + k % 2;
    }

    /* The ranks share the posts, so that a group's rows show that all its ranks have read the last
     * ones. */
    __device__ void share_weights(epoch when, const Real (&working)[4]) const {
        pair values[2] = {{working[0], working[1]}, {working[2], working[3]}};
#pragma unroll
        for (int odd = 0; odd < 2; odd++)
            me.lane.pair_in(shared.weights, me.warp, odd) = values[odd];
        if (me.lane.t() % Shape::RANKS != Shape::rank())
            return;
#pragma unroll
        for (int odd = 0; odd < 2; odd++)
            when.post(&me.lane.pair_in(me.exchange().rows_of(group, when), me.warp, odd).x,
                      values[odd]);
    }

    __device__ void share_bias(epoch when, double bias) const {
        shared.bias[summed_row] = bias;
        shared.margin(shared.weights, summed_row) = Real(bias);
        if (me.warp % Shape::RANKS == Shape::rank())
            when.post(&shared.margin(me.exchange().rows_of(group, when), summed_row),
                      pair{Real(bias), 0});
    }

    __device__ void load_state() {
        if (keeps_bias)
            share_bias(epoch{0}, training.bias[Shape::first_row() + summed_row]);
        if (!me.has_tile())
            return;
        Real working[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            kept.weights[k] = training.weights[state_index(k)];
            kept.velocity[k] = training.velocity ? Real(training.velocity[state_index(k)]) : 0;
            working[k] = Real(kept.weights[k]);
        }
        share_weights(epoch{0}, working);
        shared.kept[thread] = kept;
    }

    __device__ void store_state() {
        if (Shape::rank() != 0)
            return;
        if (keeps_bias)
            training.bias[Shape::first_row() + summed_row] = shared.bias[summed_row];
        kept = shared.kept[thread];
#pragma unroll
        for (int k = 0; k < 4 && me.has_tile(); k++) {
            training.weights[state_index(k)] = kept.weights[k];
            if (training.velocity)
                training.velocity[state_index(k)] = kept.velocity[k];
        }
    }

    /* Of Z and of tanh, over the lane's share of one part's rounds. */
    __device__ pair sum_scores(round_cursor &at, ring_filler<Shape> &filler) {
        pair part{};
        int column = thread % ROW_LANES * 2;
        do {
            if constexpr (!Shape::MOMENTS_FILL)
                filler.fill();
            else if (at.round == 0)
                filler.skip();
            else
                filler.fill();
            round_scored::attend();
            auto &scores = shared.round.scores[at.round & 1];
            pair z = scores.template at<pair>(summed_row, column) +
                     scores.template at<pair>(summed_row, column + 2 * ROW_LANES);
            pair y = shared.round.tanhs[at.round & 1].template at<pair>(summed_row, column);
            part = part + pair{z.x + z.y, y.x + y.y};
        } while (!at.advance(me.rounds));
        return part;
    }

    __device__ void load_rows(typename Shape::tile &rows) const {
        rows.template load_transposed<Real>(shared.rows, min(me.warp, Shape::TILES - 1));
        if (COPIES_IN_BULK<Shape>)
            rows.for_each_value([](Real &value) { value = tagged(value, 0); });
    }

    /* The first half of a row's lanes get its sum of Z, and the second half its sum of tanh. */
    __device__ void take_sums(pair sums, int block) const {
        constexpr int HALF = ROW_LANES / 2;
        Real sum = sum_over_lanes(me.lane.split_sums(sums.x, sums.y, HALF), 1, HALF);
        if (thread % ROW_LANES == 0)
            shared.margin(shared.moments, summed_row) = sum;
        moments_summed::attend();
        Real pace = training.plan.extended ? 2 * rate : rate;
        if (keeps_bias)
            share_bias(epoch{block + 1}, shared.bias[summed_row] -
                                             (training.plan.learns_bias ? double(pace * sum) : 0));
    }

    __device__ void apply(const tile_of<Real> &step, Real (&working)[4], int block) {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            Real &change = kept.velocity[k], own_step = step.values[k / 2 + k % 2 * 2];
            change = fma(rate, fma(size, working[k], -own_step), momentum * change);
            kept.weights[k] += change;
            working[k] = Real(kept.weights[k]);
            is_sound &= fabs(working[k]) <= Real(MAX_WEIGHT);
        }
        share_weights(epoch{block + 1}, working);
    }

    __device__ int run(cycle_counts<6> &cycles) {
        ring_filler<Shape> filler(me, me.task.slots - 1);
        kept = shared.kept[thread];
        Real working[4];
#pragma unroll
        for (int k = 0; k < 4; k++)
            working[k] = Real(kept.weights[k]);
        int block = me.first;
        for (; me.goes_on_to(block); block++) {
            cycles.lap(0);
            pair sums[1];
            me.sum_parts(block, sums, [&](round_cursor &at, pair(&part)[1]) {
                part[0] = sum_scores(at, filler);
            });
            if constexpr (Shape::RANKS > 1)
                me.sums().scores[me.warp].send(sums, me.lane.number, Shape::rank(), block);
            cycles.lap(1);
            rows_stored::attend();
            cycles.lap(2);
            if constexpr (Shape::RANKS > 1)
                me.sums().scores[me.warp].receive(sums, me.lane.number, block);
            take_sums(sums[0], block);
            typename Shape::tile rows(me.lane);
            load_rows(rows);
            cycles.lap(3);
            gradient_formed::attend();
            cycles.lap(4);
            if (me.has_tile())
                apply(rows.times(shared.gradient), working, block);
            cycles.lap(5);
        }
        shared.kept[thread] = kept;
        if (!is_sound)
            training.header->blown_up = 1;
        return block;
    }
};
