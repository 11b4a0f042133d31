/* Sign estimation in the wide kernel: `start` sums the powers, `judge` sets each band's signs, and
 * `settle` moves the schedule on. The thread block must meet after each. */
#pragma once

#include "cuda/infomax/fused/wide_layout.cuh"
#include "cuda/tensor/projection.cuh"

template <class Real> struct wide_estimator {
    using seat_type = wide_seat<Real>;
    using pair = pair_of<Real>;

    wide_thread<Real> &own;
    const device_training &training = own.training;
    sign_schedule &schedule = own.shared.schedule;
    const int first_tag = int(training.header->schedule.estimates) & 1;
    int estimates = 0; /* of this launch */
    bool unjudged = false, unsettled = false;

    /* Of the sums of the estimate that is due. */
    __device__ int tag() const {
        return (first_tag + estimates) & 1;
    }

    __device__ void keep(sign_schedule next) const {
        schedule = next;
        if (training.pool)
            own.shared.due_slice =
                static_cast<const Real *>(training.pool) + pool_offset(&training, next.due);
    }

    __device__ void load_state() const {
        if (threadIdx.x == 0)
            keep(training.header->schedule);
        own.make_stale(own.work.power_parts, 2 * own.side * projection_parts(own.grid), !tag());
        own.for_each_row([&](seat_type &seat, int row, int component) {
            bool is_real = component < own.components;
            seat.signs[row] = is_real ? Real(training.signs[component]) : 0;
            seat.kurtosis[row] = is_real ? training.kurtosis[component] : 0;
        });
    }

    __device__ void store_state() {
        judge();
        settle();
        __syncthreads();
        own.for_each_row([&](const seat_type &seat, int row, int component) {
            if (seat.rank == 0 && component < own.components) {
                training.signs[component] = seat.signs[row];
                training.kurtosis[component] = seat.kurtosis[row];
            }
        });
        if (blockIdx.x == 0 && threadIdx.x == 0)
            training.header->schedule = schedule;
    }

    __device__ void prefetch() const {
        own.prefetch(own.shared.due_slice, own.shared.fetched_of_slice);
    }

    template <int PANELS>
    __device__ void add_powers(projection_task<Real> &task, square_view<Real> samples) const {
        band_product<PANELS, Real> product{own.shared.warps[own.warp].stage};
        /* Each band's warp fetches another panel. */
        square_view<Real> fetched = samples.from(task.band % PANELS);
        int ahead = SLICE_LEAD / STEP_COLUMNS<Real>;
        square_view<Real> weights =
            own.view(own.work.weights, own.side).from(task.band * BAND_SQUARES).squares();
        for_each_step<PANELS>(weights, samples, {0, own.steps}, [&](const auto &step) {
            asm volatile(
                "prefetch.global.L2 [%0];" ::"l"(&fetched.at(0, min(ahead++, own.steps - 1))));
            product.add(step);
        });
        product.finish();
#pragma unroll
        for (int square = 0; square < BAND_SQUARES; square++) {
            pair sum{};
#pragma unroll
            for (int panel = 0; panel < PANELS; panel++) {
                pair a = product.pair(square, panel);
                a = {a.x * a.x, a.y * a.y};
                sum = {sum.x + (a.x + a.y), fma(a.x, a.x, fma(a.y, a.y, sum.y))};
            }
            task.add(square, sum);
        }
    }

    /* In pieces of at most MOST panels. After a barrier, L1 may serve the weights. */
    template <int MOST> __device__ void start() {
        own.barrier.arrive();
        square_view<Real> slice = own.view(own.shared.due_slice, training.padded_slice).squares();
        own.for_each_seat([&](const seat_type &seat) {
            projection_task<Real> task{own.grid, seat.number};
            span panels = span{0, squares_in(training.slice)}.part(task.share, task.shares);
            /* Or the compiler would put off dividing until after the wait. */
            asm volatile("" : "+r"(panels.first), "+r"(panels.end) : "r"(task.band));
            own.barrier.wait();
            own.cycles.lap(6);
            for_each_piece<MOST>(panels, [&](span piece) {
                with_panel_count<MOST>(piece.count(), [&](auto count) {
                    add_powers<decltype(count)::value>(task, slice.from(piece.first));
                });
            });
            task.leave_sums(own.work.power_parts, false, send_tagged{tag()});
        });
        own.cycles.lap(7);
        unjudged = true;
    }

    /* Best left until the next block's U is formed, by when all the sums are in. */
    __device__ void judge() {
        if (!unjudged)
            return;
        own.cycles.lap(0);
        own.for_each_seat([&](seat_type &seat) {
            row_sums<pair, BAND_WARPS> sums{own.work.power_parts + seat.band * BAND, own.side,
                                            projection_parts(own.grid), tag()};
            sums.finish([&](int row, pair sum) { seat.power_sums[row] = sum; });
        });
        __syncthreads();
        estimates++;
        own.for_each_row([&](seat_type &seat, int row, int component) {
            bool changed = false;
            if (component < own.components) {
                pair sums = seat.power_sums[row];
                double kurtosis =
                    smoothed_kurtosis(seat.kurtosis[row], sums.x, sums.y, training.slice);
                Real sign = Real(sign_of_kurtosis(kurtosis));
                changed = sign != seat.signs[row];
                seat.kurtosis[row] = kurtosis;
                seat.signs[row] = sign;
            }
            int vote = 2 * estimates + __any_sync(~0U, changed);
            if (seat.rank == 0 && row == 0)
                *static_cast<volatile int *>(own.work.flags->votes + seat.band) = vote;
        });
        unjudged = false;
        unsettled = true;
        own.cycles.lap(8);
    }

    __device__ void settle() {
        if (unsettled && own.warp == own.ROW_WARP) {
            int vote;
            do {
                vote = receive(own.work.flags->votes + min(lane_number(), own.grid.bands - 1));
            } while (__any_sync(~0U, vote / 2 != estimates));
            bool changed = __any_sync(~0U, vote % 2);
            if (lane_number() == 0) {
                sign_schedule next = schedule;
                sign_schedule_advance(&next, changed);
                keep(next);
            }
        }
        unsettled = false;
    }
};
