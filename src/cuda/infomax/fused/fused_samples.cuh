/* The two teams of the fused kernel that multiply by the samples. Each `run` returns the first
 * block that it has not done. */
#pragma once

#include "cuda/infomax/fused/fused_ring.cuh"
#include "cuda/runtime/cycle_counts.cuh"
#include "cuda/tensor/tanh.cuh"

template <class Shape> struct score_team {
    using Real = typename Shape::Real;
    using pair = typename Shape::pair;

    const team_member<Shape> &me;
    fused_shared<Shape> &shared = me.shared();
    ring_cursor<Shape> ring{me, 0};
    typename Shape::tile samples{me.lane};

    __device__ void load_samples() {
        ring.template read<SCORES>(me.task.blocks, [&](auto &tiles, auto stored) {
            samples.template load<decltype(stored)>(tiles[me.warp]);
        });
    }

    /* Of the lane's two rows. */
    __device__ void load_margins(int offset, Real (&values)[2]) const {
#pragma unroll
        for (int k = 0; k < 2; k++)
            values[k] =
                shared.weights.template at<Real>(2 * me.lane.t() + k, Shape::WIDTH + offset);
    }

    __device__ void score(tile_of<Real> z, const Real (&signs)[2], int round) {
        const infomax_plan &plan = me.training.plan;
        int sample = (me.rounds.first + round) * ROUND_SAMPLES + me.warp * TILE + me.lane.g();
        tile_of<Real> y;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            Real u = sample + k / 2 * 8 < int(plan.block) ? z.values[k] : 0;
            y.values[k] = quick_tanh(u * (plan.extended ? Real(1) : Real(0.5)));
            z.values[k] = fma(signs[k % 2], y.values[k], plan.extended ? u : 0);
        }
        me.lane.store(shared.round.scores[round & 1], me.warp, z);
#pragma unroll
        for (int k = 0; k < 2; k++)
            shared.round.tanhs[round & 1].template at<Real>(
                2 * me.lane.t() + k, me.warp * 8 + me.lane.g()) = y.values[k] + y.values[k + 2];
    }

    __device__ int run(cycle_counts<6> &cycles) {
        if (Shape::COPIES_AHEAD)
            load_samples();
        for (round_cursor at{me.first};; at.advance(me.rounds)) {
            if (at.round == 0 && !me.goes_on_to(at.block))
                return at.block;
            cycles.lap(0);
            if (!Shape::COPIES_AHEAD)
                load_samples();
            Real bias[2], signs[2];
            load_margins(0, bias);
            load_margins(1, signs);
            tile_of<Real> u = samples.times(shared.weights, {{bias[0], bias[1], bias[0], bias[1]}});
            cycles.lap(1);
            score(u, signs, at.round);
            cycles.lap(2);
            round_scored::attend();
            cycles.lap(3);
            if (Shape::COPIES_AHEAD)
                load_samples();
            cycles.lap(4);
        }
    }
};

template <class Shape> struct moment_team {
    using Real = typename Shape::Real;
    using pair = typename Shape::pair;

    const team_member<Shape> &me;
    fused_shared<Shape> &shared = me.shared();

    ring_cursor<Shape> ring{me, 0};
    row_tile<Real, TEAM_WARPS> samples{me.lane};

    __device__ void load_samples() {
        ring.template read<MOMENTS>(me.task.blocks, [&](auto &tiles, auto stored) {
            samples.template load_transposed<decltype(stored)>(tiles,
                                                               min(me.warp, Shape::TILES - 1));
        });
    }

    /* Over one part's rounds. */
    __device__ void sum_part(round_cursor &at, pair (&sums)[2], cycle_counts<6> &cycles) {
        tile_of<Real> part{};
        do {
            load_samples();
            round_scored::attend();
            cycles.lap(0);
            part = samples.times(shared.round.scores[at.round & 1], part);
            cycles.lap(1);
        } while (!at.advance(me.rounds));
        sums[0] = part.pair(0);
        sums[1] = part.pair(1);
    }

    __device__ void hand_on(pair (&moments)[2], int block) {
        if constexpr (Shape::RANKS > 1) {
            auto &sum = me.sums().moments[me.warp];
            sum.send(moments, me.lane.number, Shape::rank(), block);
            sum.receive(moments, me.lane.number, block);
        }
        me.lane.store(shared.moments, me.warp,
                      {{moments[0].x, moments[0].y, moments[1].x, moments[1].y}});
    }

    template <class Fill> __device__ int run(cycle_counts<6> &cycles, Fill fill_ring) {
        int block = me.first;
        for (; me.goes_on_to(block); block++) {
            pair moments[2];
            me.sum_parts(block, moments,
                         [&](round_cursor &at, pair(&part)[2]) { sum_part(at, part, cycles); });
            if (me.has_tile())
                hand_on(moments, block);
            moments_summed::attend();
            cycles.lap(2);
            fill_ring();
            cycles.lap(3);
        }
        return block;
    }

    __device__ int run(cycle_counts<6> &cycles) {
        if constexpr (Shape::MOMENTS_FILL) {
            ring_filler<Shape> filler(me, me.rounds.count - 1 + me.task.slots);
            return run(cycles, [&] { filler.fill(me.rounds.count); });
        } else {
            return run(cycles, [] {});
        }
    }
};
