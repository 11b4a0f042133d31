/* The update of wide_update.cuh, with its relayed matrices, in the split of wide_tile_layout.cuh.
 */
#pragma once

#include "cuda/infomax/fused/wide_tile_layout.cuh"
#include "cuda/infomax/fused/wide_update.cuh"

struct tile_updater : wide_updater<double> {
    static constexpr int POSTING_WARP = wide_thread<double>::PREFETCH_WARP - 1;
    static constexpr int ESTIMATE_PANELS = 3; /* as many as a warp has on a whole H100 */

    const tile_seat at{own};
    wide_seat<double> &seat = own.shared.seats[0];
    const int warp = own.warp, lane = lane_number();
    double weight = 0, velocity = 0; /* a finisher's */

    __device__ tile_updater(wide_thread<double> &thread, const wide_workspace<double> &workspace,
                            segment_blocks blocks)
        : wide_updater{thread, workspace, blocks} {}

    __device__ static double *values_of(relayed_view<double> matrix) {
        return reinterpret_cast<double *>(matrix.start);
    }

    __device__ void load_state() {
        wide_updater::load_state();
        int place = at.row * training.padded + at.column;
        if (at.is_real)
            weight = training.weights[place];
        if (at.is_real && training.velocity)
            velocity = training.velocity[place];
    }

    __device__ void store_state() const {
        if (!sound)
            training.header->blown_up = 1;
        int place = at.row * training.padded + at.column, component = at.first_row + threadIdx.x;
        if (at.is_real)
            training.weights[place] = weight;
        if (at.is_real && training.velocity)
            training.velocity[place] = velocity;
        if (at.part == 0 && threadIdx.x < TILE && component < own.components)
            training.bias[component] = seat.shifts[at.row_in_band + threadIdx.x];
    }

    /* Adds this warp's steps of the tile's rows of W or T, once they come, times `right`. */
    template <int PANELS>
    __device__ void multiply(product_tile (&sums)[PANELS], relayed_view<double> matrix,
                             const double2 (&right)[SHORT_STEPS][PANELS]) const {
        double2 rows[SHORT_STEPS][2];
        do {
#pragma unroll
            for (int k = 0; k < SHORT_STEPS; k++)
                matrix.from(at.first_row / SQUARE).load(rows[k], at.short_step(k));
        } while (has_stale(rows, matrix.tag));
#pragma unroll
        for (int k = 0; k < SHORT_STEPS && warp + k * BAND_WARPS < own.steps; k++)
#pragma unroll
            for (int panel = 0; panel < PANELS; panel++)
                multiply_add(sums[panel],
                             {{rows[k][0].x, rows[k][0].y, rows[k][1].x, rows[k][1].y}},
                             {{right[k][panel].x, right[k][panel].y}});
    }

    template <int PANELS> __device__ void project(const double *block) const {
        square_view<double> own_samples =
            own.view(block, training.padded_block).from(at.panels.first).squares();
        double2 samples[SHORT_STEPS][PANELS];
#pragma unroll
        for (int k = 0; k < SHORT_STEPS * PANELS; k++)
            samples[k / PANELS][k % PANELS] = own_samples.at(k % PANELS, at.short_step(k / PANELS));
        product_tile sums[PANELS] = {};
        multiply(sums, relayed(work.weights), samples);
#pragma unroll
        for (int k = 0; k < 2 * PANELS; k++)
            at.left_by(warp, k / 2)[k % 2 * 32 + lane] = sums[k / 2].pair(k % 2);
    }

    /* Each warp finishes a square. */
    template <class Await> __device__ void score(int block, Await await_signs) {
        const int panel = warp / 2, square = warp % 2, row = square * SQUARE + lane_g();
        const int step = at.panels.first + panel;
        const relayed_view<double> scores = relayed(work.scores),
                                   projected = relayed(work.projected);
        double2 *z_place = at.share_of(scores, at.first_row / SQUARE + square, step);
        double2 *u_place = at.share_of(projected, at.first_row / SQUARE + square, step);
        with_panel_count<PART_PANELS>(at.panels.count(), [&](auto count) {
            project<decltype(count)::value>(samples_of(block));
        });
        await_signs();
        __syncthreads();
        own.cycles.lap(0);

        double2 y = {};
        if (step < at.panels.end) {
            const score_rule<double> rule(training.plan);
            double shift = seat.shifts[at.row_in_band + row];
            double sign = seat.signs[at.row_in_band + row];
            int sample = step * SQUARE + 2 * lane_t();
            double2 u = at.sum_of_parts<double2>(panel, square * 32 + lane);
            u = {sample < size ? u.x + shift : 0, sample + 1 < size ? u.y + shift : 0};
            send_tagged{projected.tag}(*u_place, u);
            y = {rule.tanh_of(u.x), rule.tanh_of(u.y)};
            send_tagged{scores.tag}(
                *z_place, double2{rule.score(u.x, y.x, sign), rule.score(u.y, y.y, sign)});
        }
        double tanh_sum = sum_over_lanes(y.x + y.y, 1, 4);
        if (lane_t() == 0)
            seat.tanh_sums[panel][row] = tanh_sum;
        __syncthreads();
        own.cycles.lap(1);
    }

    __device__ void post_tanh_sums() const {
        if (warp != POSTING_WARP || lane >= TILE || at.part >= at.parts)
            return;
        double sum = 0;
#pragma unroll
        for (int panel = 0; panel < PART_PANELS; panel++)
            sum += seat.tanh_sums[panel][lane];
        relayed_view<double> sums = relayed(work.tanh_parts);
        send_tagged{sums.tag}(values_of(sums)[at.part * own.side + at.first_row + lane], sum);
    }

    /* This warp's part of Z U'. Loading it all in vain would take long, so it first waits for a
     * value from each sender. */
    template <int STEPS> __device__ product_tile correlate() const {
        constexpr int STRIDE = BAND_WARPS * 32;
        const relayed_view<double> scores = relayed(work.scores),
                                   projected = relayed(work.projected);
        const double2 *upper = at.share_of(scores, at.first_row / SQUARE, warp),
                      *lower = at.share_of(scores, at.first_row / SQUARE + 1, warp),
                      *right = at.share_of(projected, at.part, warp);
        const double2 *probe = (lane % 2 ? right : lower) + min(lane / 2, STEPS - 1) * STRIDE;
        while (has_stale(receive(&probe->y), lane % 2 ? projected.tag : scores.tag)) {
        }
        for (;;) {
            double2 z[STEPS][2], u[STEPS];
#pragma unroll
            for (int k = 0; k < STEPS; k++) {
                z[k][0] = receive(upper + k * STRIDE);
                z[k][1] = receive(lower + k * STRIDE);
                u[k] = receive(right + k * STRIDE);
            }
            product_tile sum = {};
            int stale = 0;
#pragma unroll
            for (int k = 0; k < STEPS; k++) {
                note_stale(stale, z[k], scores.tag);
                note_stale(stale, u[k], projected.tag);
                multiply_add(sum, {{z[k][0].x, z[k][1].x, z[k][0].y, z[k][1].y}},
                             {{u[k].x, u[k].y}});
            }
            if (!any_is_stale(stale))
                return sum;
        }
    }

    __device__ void leave_to_finishers(const product_tile &sum) const {
#pragma unroll
        for (int k = 0; k < 2; k++)
            at.left_by(warp, 0)[k * 32 + lane] = {sum.values[k], sum.values[2 + k]};
        __syncthreads();
    }

    template <class Chores> __device__ void form_factor(Chores chores) const {
        post_tanh_sums();
        chores();
        product_tile sum = {};
        with_panel_count<LONG_STEPS>(
            at.long_steps, [&](auto count) { sum = correlate<decltype(count)::value>(); });
        leave_to_finishers(sum);
        own.cycles.lap(2);
        if (at.finishes) {
            relayed_view<double> factor = relayed(work.factor);
            double identity = at.row == at.column,
                   product = at.sum_of_parts<double>(0, threadIdx.x);
            send_tagged{factor.tag}(values_of(factor)[at.left_place],
                                    fma(rate, identity * size - product, identity));
        }
        __syncthreads();
        own.cycles.lap(3);
    }

    /* This warp's part of T W. */
    __device__ product_tile apply_factor() const {
        const relayed_view<double> transposed = relayed(work.transposed).from(at.part);
        for (;;) {
            double2 columns[SHORT_STEPS][1];
#pragma unroll
            for (int k = 0; k < SHORT_STEPS; k++)
                transposed.load(columns[k], at.short_step(k));
            product_tile sum[1] = {};
            multiply(sum, relayed(work.factor), columns);
            if (!has_stale(columns, transposed.tag))
                return sum[0];
        }
    }

    __device__ void finish_weight() {
        const relayed_view<double> next = relayed(work.weights, 1),
                                   transposed = relayed(work.transposed, 1);
        double moved =
            fma(training.plan.momentum, velocity, at.sum_of_parts<double>(0, threadIdx.x));
        moved = at.is_real ? moved : 0; /* tags would seed the padding, which could grow */
        send_tagged{next.tag}(values_of(next)[at.left_place], moved);
        send_tagged{transposed.tag}(
            values_of(transposed)[int(step_index(at.column, at.row, own.side, false))], moved);
        velocity = moved - weight;
        weight = moved;
        sound &= fabs(moved) <= MAX_WEIGHT;
    }

    template <class Chores> __device__ void move_weights_and_bias(bool, Chores chores) {
        const relayed_view<double> sums = relayed(work.tanh_parts);
        chores();
        row_sums<double, FINISHERS / 32, TILE, TILE_PARTS / SQUARE> tanh_sums{
            values_of(sums) + at.first_row, own.side, at.part < at.parts ? at.parts : 0, sums.tag};
        leave_to_finishers(at.has_columns ? apply_factor() : product_tile{});
        own.cycles.lap(4);
        if (at.finishes)
            finish_weight();
        tanh_sums.finish([&](int row, double sum) {
            if (training.plan.learns_bias && at.first_row + row < own.components)
                seat.shifts[at.row_in_band + row] -= bias_pace(&training.plan) * rate * sum;
        });
        __syncthreads();
        own.cycles.lap(5);
    }
};
