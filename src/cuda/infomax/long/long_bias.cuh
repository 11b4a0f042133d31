/* The part of an update that adds up the margins, and moves the bias. Every rank of a group keeps
 * that, and moves it alike. */
#pragma once

#include "cuda/infomax/long/long_relay.cuh"

template <class Shape> struct bias_mover {
    static constexpr int TILES = Shape::TILES;
    using workspace = long_workspace<Shape>;

    const long_seat<Shape> &seat;
    wide_seat<double> &rows = seat.rows();
    const device_training &training = seat.training;
    const workspace &work = seat.work;

    /* The last warps take a line of the margins each. */
    const int margin_line = seat.warp - (BAND_WARPS - TILES * MARGINS);
    const int margin_tile = margin_line / MARGINS;
    const bool takes_line = margin_line >= 0 && (!Shape::MOVES_ROWS || margin_line == OF_TANH);
    const bool keeps_bias =
        takes_line && margin_line % MARGINS == OF_TANH && seat.lane < LINE_PAIRS;

    /* `of(component, bias so far)` gives the new one. */
    template <class Of> __device__ void set_bias(int later, Of of) const {
        double pair[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int in_group = margin_tile * TILE + half * SQUARE + seat.lane;
            int component = seat.first_tile * TILE + in_group;
            double &bias = rows.bias[seat.tile_in_band * TILE + in_group];
            bias = pair[half] = component < seat.components ? of(half, component, bias) : 0;
        }
        if (seat.rank == 0)
            send_tagged{seat.paired_tag(later)}(
                work.biases[seat.tag(later)]
                           [(seat.first_tile + margin_tile) * LINE_PAIRS + seat.lane],
                double2{pair[0], pair[1]});
    }

    __device__ void load_state() const {
        if (keeps_bias)
            set_bias(0, [&](int, int component, double) { return training.bias[component]; });
    }

    __device__ void store_state() const {
        int component = seat.first_tile * TILE + threadIdx.x;
        if (seat.rank == 0 && threadIdx.x < TILES * TILE && component < seat.components)
            training.bias[component] = rows.bias[seat.tile_in_band * TILE + threadIdx.x];
    }

    __device__ auto ask_for_margins() const {
        const double2 *line =
            work.margin_parts[seat.tag()] + (seat.first_tile * MARGINS + margin_line) * LINE_PAIRS;
        return ask_for_lines<Shape, 1>(
            seat.paired_tag(), workspace::MARGIN_PAIRS, [line](int) { return line; }, takes_line);
    }

    /* Leaves the sums of Z in shared memory. */
    template <class Incoming> __device__ void add_up(Incoming &margins) const {
        if (!takes_line)
            return;
        double2 sum = sum_line<Shape>(margins, 0);
        const infomax_plan &plan = training.plan;
        if (keeps_bias)
            set_bias(1, [&](int half, int, double bias) {
                double pace = bias_pace(&plan) * seat.rate;
                return plan.learns_bias ? bias - pace * (half ? sum.y : sum.x) : bias;
            });
        else if (margin_line % MARGINS == OF_SCORES && seat.lane < LINE_PAIRS)
            seat.space().step().scores[margin_tile][seat.lane] = sum;
    }
};
