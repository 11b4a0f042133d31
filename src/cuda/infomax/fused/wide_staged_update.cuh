/* The update of wide_update.cuh for long blocks, on a card with the shared memory for it.
 *
 * A thread block copies its samples straight from the dataset into a ring in shared memory, ahead
 * of their use, so nothing has to gather them. W passes through shared memory too, and each warp
 * forms whole tiles of U, so no sums between warps are needed. */
#pragma once

#include "cuda/infomax/fused/wide_update.cuh"
#include "cuda/tensor/hand_over.cuh"

/* The ring's slots each hold a chunk: BAND_WARPS steps of the inner sum, for the seat's panels. */
constexpr int STAGED_SLOTS = 3;
/* With fewer, it is faster to split the inner sum. More do not fit. */
constexpr int LEAST_STAGED_PANELS = 7, MOST_STAGED_PANELS = 10;

/* A sample to a row. Odd rows swap their steps in pairs, which avoids bank conflicts. */
struct staged_panel {
    double2 pairs[SQUARE][BAND_WARPS][4];

    __device__ double2 &at(int row, int step, int pair) {
        return pairs[row][step ^ (row & 1)][pair];
    }
};

__host__ __device__ inline int staged_panels(const device_training &training, band_grid grid) {
    return int(divide_up(squares_in(int(training.plan.block)), grid.ranks));
}

inline int staged_shared_bytes(int panels) {
    return int(sizeof(wide_shared<double>) + STAGED_SLOTS * panels * sizeof(staged_panel));
}

struct staged_updater : wide_updater<double> {
    static constexpr int SCORED_PANELS = (MOST_STAGED_PANELS + PANEL_WARPS - 1) / PANEL_WARPS;
    static constexpr int BLOCKS_AHEAD = 2; /* of the prefetch */

    wide_seat<double> &seat = own.shared.seats[0];
    const int warp = own.warp, lane = lane_number();
    const int chunks = (own.steps + BAND_WARPS - 1) / BAND_WARPS;
    const int slot_panels = staged_panels(training, own.grid);
    const int step_values = (segment.starts ? 1 : training.padded_block) * SQUARE;
    int read_slot = 0, filled_slot = 0, filled_block = 0, filled_chunk = 0;
    const double *copied = nullptr, *prefetched = nullptr;

    __device__ staged_updater(wide_thread<double> &thread, segment_blocks blocks)
        : wide_updater{thread, blocks} {}

    __device__ staged_panel *slot(int number) const {
        return reinterpret_cast<staged_panel *>(&own.shared + 1) + number * slot_panels;
    }

    /* Of the seat's samples. Past the last of them or of the blocks, it repeats that. */
    __device__ const double *sample(int block, int number) const {
        int row = min(seat.samples.first * SQUARE + number, training.padded_block - 1);
        block = min(block, segment.count - 1);
        return segment.starts ? static_cast<const double *>(segment.samples) +
                                    __ldg(segment.starts + block * training.padded_block + row)
                              : samples_of(block) + row * SQUARE;
    }

    /* A warp copies one sample of each panel, and a lane finds that of the panel with its number.
     */
    __device__ void look_up() {
        static_assert(BAND_WARPS == SQUARE);
        copied = sample(filled_block, min(lane, slot_panels - 1) * SQUARE + warp);
    }

    /* Each copy is of one sample, since L2 serves whole lines fastest. */
    __device__ void fill() {
        int step = filled_chunk * BAND_WARPS + lane_g();
        int values = min(max(own.components - step * SQUARE - 2 * lane_t(), 0), 2);
        int offset = values ? step * step_values + 2 * lane_t() : 0, panels = seat.samples.count();
#pragma unroll
        for (int panel = 0; panel < MOST_STAGED_PANELS; panel++) {
            auto *from = reinterpret_cast<const double *>(
                __shfl_sync(~0U, reinterpret_cast<uint64_t>(copied), panel));
            if (panel < panels)
                copy_in(&slot(filled_slot)[panel].at(warp, lane_g(), lane_t()), from + offset,
                        values * int(sizeof(double)));
        }
        __pipeline_commit();
        filled_slot = (filled_slot + 1) % STAGED_SLOTS;
        if (++filled_chunk == chunks) {
            filled_chunk = 0;
            filled_block++;
            look_up();
        }
    }

    __device__ void load_state() {
        look_up();
        for (int k = 1; k < STAGED_SLOTS; k++)
            fill();
        wide_updater::load_state();
    }

    __device__ void store_state() const {
        __pipeline_wait_prior(0); /* copies past the end are still on their way */
        wide_updater::store_state();
    }

    /* All bands read the same samples, so each calls a share of them into L2. */
    __device__ int prefetched_number() const {
        return (lane * BAND_WARPS + warp) * own.grid.bands + seat.band;
    }

    __device__ void prefetch_after(int block) const {
        if (!segment.starts)
            wide_updater::prefetch_after(block + BLOCKS_AHEAD - 1);
#if __CUDA_ARCH__ >= 900
        else if (prefetched_number() < seat.samples.count() * SQUARE)
            prefetch_to_l2(prefetched, (own.components + 1) / 2 * int(sizeof(double2)));
#endif
    }

    /* A warp's step of the band of W, in two places that chunks take in turn. */
    __device__ double2 &staged_weights(int chunk, int step, int square) const {
        return own.shared.warps[step].part[square][chunk & 1][lane];
    }

    template <int PANELS>
    __device__ void add_chunk(int chunk, product_tile (&sums)[SCORED_PANELS][2]) const {
        staged_panel *samples = slot(read_slot) + pieces.first_panel;
#pragma unroll
        for (int step = 0; step < BAND_WARPS; step++) {
            double2 even = staged_weights(chunk, step, 2 * pieces.half),
                    odd = staged_weights(chunk, step, 2 * pieces.half + 1);
#pragma unroll
            for (int k = 0; k < PANELS; k++) {
                double2 right = samples[k * PANEL_WARPS].at(lane_g(), step, lane_t());
                multiply_add(sums[k][step % 2], {{even.x, even.y, odd.x, odd.y}},
                             {{right.x, right.y}});
            }
        }
    }

    template <class Await> __device__ void score(int block, Await await_signs) {
        const relayed_view<double> weights = relayed(work.weights).from(seat.band * BAND_SQUARES);
        const int panels =
            (seat.samples.count() - pieces.first_panel + PANEL_WARPS - 1) / PANEL_WARPS;
        double2 squares[BAND_SQUARES];
        /* Steps past the last repeat it, and meet only zeros. */
        auto load = [&](int chunk) {
            weights.load(squares, min(chunk * BAND_WARPS + warp, own.steps - 1));
        };
        product_tile sums[SCORED_PANELS][2] = {};
        load(0);
        prefetched = sample(block + BLOCKS_AHEAD, prefetched_number());
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; chunk++) {
            while (has_stale(squares, weights.tag))
                load(chunk);
#pragma unroll
            for (int k = 0; k < BAND_SQUARES; k++)
                staged_weights(chunk, warp, k) = squares[k];
            if (chunk + 1 < chunks)
                load(chunk + 1);
            __pipeline_wait_prior(STAGED_SLOTS - 2);
            __syncthreads();
            fill();
            with_panel_count<SCORED_PANELS>(
                panels, [&](auto count) { add_chunk<decltype(count)::value>(chunk, sums); });
            read_slot = (read_slot + 1) % STAGED_SLOTS;
        }
        own.cycles.lap(0);
        await_signs();
        __syncthreads();
        double tanh_sums[2] = {};
        with_panel_count<SCORED_PANELS>(panels, [&](auto count) {
#pragma unroll
            for (int k = 0; k < decltype(count)::value; k++) {
                add_to(sums[k][0], sums[k][1]);
                send_scores(seat, seat.samples.first + pieces.first_panel + k * PANEL_WARPS,
                            sums[k][0], tanh_sums);
            }
        });
        keep_tanh_sums(seat, tanh_sums);
        pieces.stage = 0;
        pieces.end_product();
    }
};
