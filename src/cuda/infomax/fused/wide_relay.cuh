/* How one product's result reaches the next in the wide kernel: in tagged values, with no barrier.
 */
#pragma once

#include "cuda/tensor/tagged.cuh"
#include "cuda/tensor/warp_product.cuh"

#include <cuda_pipeline.h>

enum { UNTAGGED = -1 }; /* for what was there before the launch */

/* A matrix in the order of step_index, from one of its panels on, and the tag of its values. */
template <class Real> struct relayed_view {
    lane_share<Real> *start;
    int along, tag;

    __device__ relayed_view from(int panel) const {
        return {start + panel * 32, along, tag};
    }
    __device__ square_view<Real> squares() const {
        return {start + lane_number(), 32, along};
    }

    __device__ const lane_share<Real> *step_at(int step) const {
        return start + step * along;
    }

    /* Both take this lane's shares of a step's first COUNT squares. */
    template <int COUNT> __device__ void load(lane_share<Real> (&shares)[COUNT], int step) const {
        const lane_share<Real> *own = start + (step * along + lane_number());
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            shares[k] = receive(own + k * 32);
    }
    template <int COUNT> __device__ void copy(lane_share<Real> *to, int step) const {
        const lane_share<Real> *own = start + (step * along + lane_number());
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            __pipeline_memcpy_async(to + k * 32, own + k * 32, sizeof *own);
    }
};

/* Sums ALL_ROWS rows over `count` relayed parts, `pitch` apart, in the last WARPS warps. The first
 * loads start at once, so work before `finish` hides their latency. */
template <class Value, int WARPS, int ALL_ROWS = BAND, int IN_FLIGHT = 8> class row_sums {
    static constexpr int ROWS = ALL_ROWS / WARPS, ROW_LANES = 32 / ROWS; /* of a warp */

    const int warp = warp_number() - (BAND_WARPS - WARPS),
              row = max(warp, 0) * ROWS + lane_number() % ROWS;
    const Value *const parts;
    const int pitch, count, tag;
    Value terms[IN_FLIGHT] = {};

    __device__ static int part(int done, int k) {
        return done + k * ROW_LANES + lane_number() / ROWS;
    }

    __device__ void load(int done) {
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            terms[k] = receive(parts + (min(part(done, k), count - 1) * pitch + row));
    }

  public:
    __device__ row_sums(const Value *first_part, int part_pitch, int part_count, int new_tag)
        : parts(first_part), pitch(part_pitch), count(part_count), tag(new_tag) {
        if (warp >= 0 && count > 0)
            load(0);
    }

    /* Calls `use(row, sum)` in one thread for each row. */
    template <class Use> __device__ void finish(Use use) {
        if (warp < 0)
            return;
        Value sum{};
#pragma unroll 1
        for (int done = 0; done < count; done += IN_FLIGHT * ROW_LANES) {
            if (done > 0)
                load(done);
            while (has_stale(terms, tag))
                load(done);
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++)
                if (part(done, k) < count)
                    sum = sum + terms[k];
        }
        sum = sum_over_lanes(sum, ROWS, 32);
        if (lane_number() < ROWS)
            use(row, sum);
    }
};
