/* Sign estimation in the wide kernel: `start` sums the powers, `judge` sets each band's signs, and
 * `settle` moves the schedule on. Each needs a barrier after the one before. */
#pragma once

#include "cuda/infomax/fused/wide_layout.cuh"
#include "cuda/tensor/projection.cuh"

struct wide_estimator {
    wide_thread &own;
    const device_training &training = own.training;
    sign_schedule schedule = training.header->schedule;
    double kurtosis = own.keeps ? training.kurtosis[own.kept_row] : 0;
    int estimates = 0;
    bool unjudged = false, unsettled = false;

    __device__ void load_state() {
        if (own.leads_row)
            own.shared.signs[own.kept] = own.keeps ? training.signs[own.kept_row] : 0;
    }

    __device__ void store_state() {
        judge();
        if (unsettled)
            own.barrier.sync();
        settle();
        if (own.rank == 0 && own.keeps) {
            training.signs[own.kept_row] = own.shared.signs[own.kept];
            training.kurtosis[own.kept_row] = kurtosis;
        }
        if (blockIdx.x == 0 && threadIdx.x == 0)
            training.header->schedule = schedule;
    }

    __device__ const double *due_slice() const {
        return static_cast<const double *>(training.pool) + pool_offset(&training, schedule.due);
    }

    template <int PANELS> __device__ void add_powers(projection_task &task, int first_panel) const {
        band_product<PANELS> product;
        product.add(view_squares(own.work.weights, own.side).from(task.band * BAND_SQUARES),
                    view_rows(due_slice(), training.pitch).from(first_panel), {0, own.steps});
#pragma unroll
        for (int square = 0; square < BAND_SQUARES; square++) {
            double2 sum{};
#pragma unroll
            for (int panel = 0; panel < PANELS; panel++) {
                double2 a = product.pair(square, panel);
                a = {a.x * a.x, a.y * a.y};
                sum = {sum.x + (a.x + a.y), fma(a.x, a.x, fma(a.y, a.y, sum.y))};
            }
            task.add(square, sum);
        }
    }

    __device__ void start() {
        projection_task task{own.grid};
        span panels = span{0, squares_in(training.slice)}.part(task.share, task.shares);
        for_each_piece(panels, [&](span piece) {
            with_panel_count(piece.count(), [&](auto count) {
                add_powers<decltype(count)::value>(task, piece.first);
            });
        });
        task.leave_sums(own.work.power_parts, false);
        own.barrier.arrive();
        unjudged = true;
    }

    /* Best left until the next block's U is formed, by when all the sums are in. */
    __device__ void judge() {
        if (!unjudged)
            return;
        own.cycles.lap(0);
        own.barrier.wait();
        own.cycles.lap(7);
        double2 sums = own.sum_parts(own.work.power_parts, projection_parts(own.grid));
        estimates++;
        if (own.keeps) {
            double &sign = own.shared.signs[own.kept];
            kurtosis = smoothed_kurtosis(kurtosis, sums.x, sums.y, training.slice);
            if (own.rank == 0 && sign_of_kurtosis(kurtosis) != sign)
                atomicMax(&own.work.flags->last_change, estimates);
            sign = sign_of_kurtosis(kurtosis);
        }
        unjudged = false;
        unsettled = true;
        own.cycles.lap(8);
    }

    __device__ void settle() {
        if (unsettled)
            sign_schedule_advance(&schedule, own.work.flags->last_change == estimates);
        unsettled = false;
    }
};
