/* How the wide kernel splits its work, and what it keeps in shared and global memory. Everything
 * but the state of the training is in `Real`. */
#pragma once

#include "cuda/infomax/fused/wide_relay.cuh"
#include "cuda/infomax/fused/wide_split.cuh"
#include "cuda/infomax/kernels.h"
#include "cuda/runtime/cycle_counts.cuh"
#include "cuda/tensor/whole_grid.cuh"

struct wide_flags {
    unsigned arrivals;
    /* Twice the estimates of this launch, and one more if the last changed one of a band's signs.
     */
    int votes[BAND_MOST_COMPONENTS / BAND];
};

/* What sign estimates need in global memory. Matrices are in the order of step_index, and `side` is
 * the components, padded to bands. */
template <class Real> struct estimate_workspace {
    wide_flags *flags;
    Real *weights;              /* side x side */
    pair_of<Real> *power_parts; /* projection_parts x side */
    uintptr_t start;
    size_t side, bytes = 0;

    estimate_workspace(band_grid grid, void *memory)
        : start(uintptr_t(memory)), side(size_t(grid.bands) * BAND) {
        place(flags, 1);
        place(weights, side * side);
        place(power_parts, side * projection_parts(grid));
    }

    template <class Value> void place(Value *&pointer, size_t count) {
        constexpr int ALIGNMENT = SQUARE * SQUARE * sizeof(double);
        pointer = reinterpret_cast<Value *>(start + bytes);
        bytes += size_t(divide_up(count * sizeof(Value), ALIGNMENT)) * ALIGNMENT;
    }
};

/* And what updates need. */
template <class Real> struct wide_workspace : estimate_workspace<Real> {
    Real *factor, *transposed[2]; /* T and, by the block's parity, W': side x side */
    Real *scores, *projected[2];  /* Z and, by parity, U: side x padded_block */
    Real *tanh_parts[2];          /* by the block's parity: ranks x side */
    Real *factor_parts;           /* if the sum is split: parts x side x side */
    factor_split split;

    wide_workspace(const device_training &training, band_grid grid, void *memory)
        : estimate_workspace<Real>(grid, memory), split(training, grid) {
        const size_t side = this->side;
        for (Real **matrix : {&factor, &transposed[0], &transposed[1]})
            this->place(*matrix, side * side);
        for (Real **matrix : {&scores, &projected[0], &projected[1]})
            this->place(*matrix, side * training.padded_block);
        for (Real *&parts : tanh_parts)
            this->place(parts, side * grid.ranks);
        this->place(factor_parts, split.parts > 1 ? side * side * split.parts : 0);
    }
};

/* An estimate's samples are fetched to L2 this many columns before they are needed. */
constexpr int SLICE_LEAD = 3 * TILE;

/* The most in a piece. Floats must fit 48 KB. */
template <class Real> constexpr int WIDE_PANELS = IS_FLOAT<Real> ? PANEL_WARPS : MOST_PANELS;

/* One rank of one band. All ranks of a band keep that band's bias, kurtosis and signs, and move
 * them alike. */
template <class Real> struct wide_seat {
    int number, band, rank;
    span samples, columns;             /* its panels of each */
    span factor_columns, factor_tiles; /* its part of T, which may be of half the band */
    span factor_steps;                 /* of the sum over the samples */
    int factor_part;
    double bias[BAND], kurtosis[BAND];
    Real shifts[BAND], signs[BAND]; /* the first is the bias again */
    Real tanh_sums[PANEL_WARPS][BAND];
    pair_of<Real> power_sums[BAND];
};

template <class Real> union warp_space {
    warp_stage<WIDE_PANELS<Real>> stage;
    pair_of<Real> part[BAND_SQUARES][WIDE_PANELS<Real>][32]; /* of an inner sum */
};

template <class Real> struct wide_shared {
    wide_seat<Real> seats[IS_FLOAT<Real> ? WIDE_MOST_SEATS : 1];
    sign_schedule schedule;
    const Real *due_slice;
    span fetched_of_block, fetched_of_slice;
    alignas(128) warp_space<Real> warps[BAND_WARPS];
};

template <class Real> __device__ wide_shared<Real> &wide_shared_memory() {
    extern __shared__ __align__(128) unsigned char shared_bytes[];
    return *reinterpret_cast<wide_shared<Real> *>(shared_bytes);
}

/* What a thread's updates and estimates have in common. */
template <class Real> struct wide_thread {
    /* These have the fewest tiles to finish, and so the time for chores. */
    static constexpr int ROW_WARP = BAND_WARPS - 1, PREFETCH_WARP = BAND_WARPS - 2;

    const device_training &training;
    const estimate_workspace<Real> &work;
    const band_grid grid;
    wide_shared<Real> &shared = wide_shared_memory<Real>();
    const int warp = warp_number(), components = int(training.plan.components);
    const int side = grid.bands * BAND, steps = steps_in<Real>(components);
    const int seats =
        !IS_FLOAT<Real> ? 1 : (grid.bands * grid.ranks - 1 - blockIdx.x) / gridDim.x + 1;
    grid_barrier barrier{&work.flags->arrivals};
    mutable cycle_counts<9> cycles;

    __device__ void take_seats() const {
        if (int(threadIdx.x) < seats) {
            wide_seat<Real> &seat = shared.seats[threadIdx.x];
            seat.number = blockIdx.x + threadIdx.x * gridDim.x;
            seat.band = seat.number % grid.bands;
            seat.rank = seat.number / grid.bands;
            constexpr int STEP_PANELS = STEP_COLUMNS<Real> / SQUARE;
            seat.samples = span{0, steps_in<Real>(int(training.plan.block)) * STEP_PANELS}.part(
                seat.rank, grid.ranks);
            seat.columns = span{0, steps * STEP_PANELS}.part(seat.rank, grid.ranks);
        }
        if (threadIdx.x == 0) {
            shared.fetched_of_block = fetched_part(training.padded_block, training.padded);
            shared.fetched_of_slice =
                fetched_part(training.padded_slice, min(SLICE_LEAD, training.padded));
        }
        __syncthreads();
    }

    /* On the smallest cards, which work in float, a thread block has more than one. */
    template <class Action> __device__ void for_each_seat(Action action) const {
#pragma unroll 1
        for (int turn = 0; turn < seats; turn++)
            action(shared.seats[turn]);
    }

    /* Calls `action(seat, row in the band, component)` in one thread for each row. */
    template <class Action> __device__ void for_each_row(Action action) const {
        if (warp == ROW_WARP)
            for_each_seat([&](wide_seat<Real> &seat) {
                action(seat, lane_number(), seat.band * BAND + lane_number());
            });
    }

    /* Fills memory as earlier senders would have. */
    __device__ void make_stale(void *values, int64_t count, int tag) const {
        for (int64_t k = blockIdx.x * BAND_THREADS + threadIdx.x; k < count / 2;
             k += gridDim.x * BAND_THREADS)
            send_tagged{tag}(static_cast<pair_of<Real> *>(values)[k], pair_of<Real>{});
    }

    __device__ relayed_view<Real> view(const Real *matrix, int rows, int tag = UNTAGGED) const {
        return {reinterpret_cast<lane_share<Real> *>(const_cast<Real *>(matrix)), rows * 4, tag};
    }

    /* The values that this thread block calls into L2, of the first columns of some samples. */
    __device__ static span fetched_part(int padded_count, int columns) {
        int tiles = padded_count / TILE * (columns / TILE), each = tiles / gridDim.x + 1;
        int first = blockIdx.x * each;
        return {first * TILE * TILE, min(first + each, tiles) * TILE * TILE};
    }

    /* Samples that come from device memory would hold a product up. */
    __device__ void prefetch(const Real *samples, const span &part) const {
        if (warp == PREFETCH_WARP)
            prefetch_by_warp(samples + part.first, part.count() * int(sizeof(Real)));
    }
};
