/* Keeps a thread block's samples in shared memory, and has the next block's copied meanwhile.
 * Each warp copies one sample of every panel. */
#pragma once

#include "cuda/infomax/long/long_layout.cuh"

/* Blocks take turns at the two slots of a panel. The first SINGLES panels have one, and are copied
 * once the block has done with them. */
template <class Shape> struct sample_slots {
    static constexpr int PANELS = Shape::PANELS, DOUBLES = long_shared<Shape>::SLOTS - PANELS,
                         SINGLES = PANELS - DOUBLES;
    static constexpr int PITCH = Shape::SIDE + ROW_SKEW, PANEL_VALUES = SQUARE * PITCH;
    /* The copy engine takes 20 cycles for each sample, which is more than a short one is worth. */
    static constexpr bool IN_BULK = Shape::SIDE > 64;
    static_assert(int(BAND_WARPS) == SQUARE);

    const long_seat<Shape> &seat;
    const segment_blocks segment;
    const device_training &training = seat.training;
    const int row_bytes = (seat.components + 1) / 2 * int(sizeof(double2));
    const int copied_row = row_start(seat.warp);
    /* Ranks past the block's end start on it again. One sample for them all would hold L2 up. */
    const int in_block =
        (seat.first_sample + seat.lane * SQUARE + seat.warp) % training.padded_block;
    int turn = DOUBLES * PANEL_VALUES; /* from a panel's first slot to this block's */
    /* The warp's sample of the panel with the lane's number. */
    const double *next = nullptr, *next_but_one = nullptr;

    /* Rows are in the order of strip_row, which suits both products. */
    __device__ static int row_start(int sample) {
        return strip_row(sample) * PITCH;
    }
    __device__ double *values(int panel, bool of_next_block = false) const {
        int second = of_next_block ? DOUBLES * PANEL_VALUES - turn : turn;
        return seat.space().samples[panel][0] + (panel < SINGLES ? 0 : second);
    }

    __device__ void start() {
        /* The copies leave out the columns past the samples' width. */
        auto &slots = seat.space().samples;
        for (int k = threadIdx.x; k < int(sizeof slots / sizeof(int4)); k += BAND_THREADS)
            reinterpret_cast<int4 *>(slots)[k] = {};
        if (threadIdx.x == 0)
            seat.space().samples_landed.start(IN_BULK ? BAND_WARPS : BAND_THREADS);
        fence_bulk_copies();
        __syncthreads();
        if constexpr (Shape::IN_PAIRS)
            cluster_barrier::sync();
        next_but_one = sample(0);
        look_ahead(-1);
        copy(0, PANELS);
    }

    /* Follows the last block, as copies past it are still on their way. */
    __device__ void stop() const {
        seat.space().samples_landed.wait(segment.count & 1);
    }

    __device__ void await(int block) {
        turn = DOUBLES * PANEL_VALUES - turn;
        seat.space().samples_landed.wait(block & 1);
        look_ahead(block);
    }

    /* Some panels of the next block. */
    __device__ void copy(int first, int end) const {
        const double *sources[PANELS];
#pragma unroll
        for (int panel = first; panel < end; panel++)
            sources[panel] = reinterpret_cast<const double *>(
                __shfl_sync(~0U, reinterpret_cast<uint64_t>(next), panel));
        if (!IN_BULK) {
#pragma unroll
            for (int panel = first; panel < end; panel++)
                if (seat.lane * int(sizeof(double2)) < row_bytes)
                    copy_in(values(panel, true) + copied_row + 2 * seat.lane,
                            sources[panel] + 2 * seat.lane);
            seat.space().samples_landed.arrive_after_copies();
        } else if (first < end && is_elected()) {
#pragma unroll
            for (int panel = first; panel < end; panel++)
                copy_sample(values(panel, true) + copied_row, sources[panel]);
        }
        __syncwarp();
    }

    /* All groups read the same samples, so each calls a share of them into L2. */
    __device__ void prefetch() const {
        if (seat.lane < PANELS && seat.lane % Shape::GROUPS == seat.first_tile / Shape::TILES)
            prefetch_to_l2(next_but_one, row_bytes);
    }

  private:
    /* Of a pair, each thread block has every other sample copied to both. */
    __device__ void copy_sample(double *to, const double *from) const {
        phase_barrier &landed = seat.space().samples_landed;
        if constexpr (!Shape::IN_PAIRS)
            copy_in_bulk(to, from, row_bytes, landed);
        else if (seat.warp % 2 == blockIdx.x % 2)
            copy_to_ranks<2>(to, from, row_bytes, landed);
    }

    /* Past the last block, it repeats that. */
    __device__ const double *sample(int block) const {
        int64_t row = min(block, segment.count - 1) * training.padded_block + in_block;
        return static_cast<const double *>(segment.samples) +
               (segment.starts ? __ldg(segment.starts + row) : row * training.pitch);
    }

    __device__ void look_ahead(int block) {
        next = next_but_one;
        next_but_one = sample(block + 2);
        if (IN_BULK && is_elected())
            seat.space().samples_landed.arrive_expecting(PANELS * row_bytes);
        __syncwarp();
    }
};
