/* Keeps the coming rounds of samples in a ring of slots in shared memory. Before each round, the
 * warps of a team refill the slot of the round before it, a tile each. That is the step team, but
 * see MOMENTS_FILL. */
#pragma once

#include "cuda/infomax/fused/fused_reader.cuh"

/* A warp's tile of a round. Past the end the last rows repeat, and score nothing. */
template <class Shape> struct tile_place {
    int first, last;

    __device__ tile_place(const team_member<Shape> &me, round_cursor at) {
        int before = min(at.block, me.task.count - 1) * me.training.padded_block;
        first = before + (me.rounds.first + at.round) * ROUND_SAMPLES + me.warp * TILE;
        last = before + me.training.padded_block - 1;
    }
};

__device__ inline int value_bytes(const sample_rows &rows) {
    return rows.narrow ? sizeof(float) : sizeof(double);
}

/* The slot of a round. */
template <class Shape> struct ring_cursor {
    const int slots;
    int slot, parity;

    /* So many rounds after a team's first. */
    __device__ ring_cursor(const team_member<Shape> &me, int later)
        : slots(Shape::COPIES_AHEAD ? me.task.slots : 1) {
        int rounds = me.first * me.rounds.count + later;
        slot = rounds % slots;
        parity = rounds / slots & 1;
    }
    __device__ void advance() {
        if (++slot == slots) {
            slot = 0;
            parity ^= 1;
        }
    }

    /* Hands `action` the round's tiles, and a value of the type that they hold. */
    template <team READER, class Action>
    __device__ void read(const sample_rows &rows, Action action) {
        fused_shared<Shape> &shared = team_member<Shape>::shared();
        if constexpr (Shape::COPIES_AHEAD)
            shared.slot_filled[slot].wait(parity);
        else
            samples_stored<READER>::attend();
        if (Shape::COPIES_AHEAD && !rows.narrow)
            action(shared.samples(slot), typename Shape::Real{});
        else
            action(shared.samples(slot), float{});
        advance();
    }
};

template <class Shape, bool = Shape::COPIES_AHEAD> struct ring_filler;

/* By asynchronous copies, of the rows' bytes as they are. */
template <class Shape> struct ring_filler<Shape, true> {
    static constexpr int LANE_ROWS = COPIES_IN_BULK<Shape> ? 1 : 4, ROW_LANES = 2 * LANE_ROWS;
    static constexpr int ARRIVALS = COPIES_IN_BULK<Shape> ? TEAM_WARPS : TEAM_THREADS;

    const team_member<Shape> &me;
    const sample_rows &rows = me.task.blocks;
    ring_cursor<Shape> ring;
    round_cursor next{me.first};
    int64_t starts[LANE_ROWS];

    /* With `skipped` rounds already on their way. */
    __device__ ring_filler(const team_member<Shape> &me, int skipped) : me(me), ring(me, skipped) {
        for (int k = 0; k < skipped; k++)
            next.advance(me.rounds);
        look_up();
    }

    /* The team's next turn comes so many rounds later. */
    __device__ void fill(int later = 1) {
        if constexpr (!COPIES_IN_BULK<Shape>)
            copy_vectors();
        else if (rows.starts)
            copy_rows();
        else
            copy_tile();
        skip(later);
    }

    __device__ void skip(int rounds = 1) {
        for (int k = 0; k < rounds; k++) {
            ring.advance();
            next.advance(me.rounds);
        }
        look_up();
    }

  private:
    __device__ int row(int k) const {
        return k * (TILE / LANE_ROWS) + me.lane.number / ROW_LANES;
    }
    __device__ const char *from(int k) const {
        return static_cast<const char *>(rows.values) + starts[k] * value_bytes(rows);
    }
    __device__ char *to(int row) const {
        return &me.shared().samples(ring.slot)[me.warp][row / 8].template at<char>(row % 8, 0);
    }

    __device__ void look_up() {
        tile_place<Shape> place(me, next);
#pragma unroll
        for (int k = 0; k < LANE_ROWS; k++)
            starts[k] = start_of(rows, min(place.first + row(k), place.last));
    }

    __device__ void copy_rows() const {
        phase_barrier &filled = me.shared().slot_filled[ring.slot];
        int bytes = rows.width * value_bytes(rows);
        const char *sources[TILE];
#pragma unroll
        for (int k = 0; k < TILE; k++)
            sources[k] = reinterpret_cast<const char *>(
                __shfl_sync(~0U, reinterpret_cast<uint64_t>(from(0)), k * ROW_LANES));
        if (is_elected()) {
            filled.arrive_expecting(TILE * bytes);
#pragma unroll
            for (int k = 0; k < TILE; k++)
                copy_in_bulk(to(k), sources[k], bytes, filled);
        }
        __syncwarp();
    }

    /* Gathered samples lie as the ring holds them, so one copy does for sixteen. */
    __device__ void copy_tile() const {
        static_assert(Shape::strip::PITCH == Shape::WIDTH + ROW_SKEW);
        phase_barrier &filled = me.shared().slot_filled[ring.slot];
        typename Shape::halves &tile = me.shared().samples(ring.slot)[me.warp];
        tile_place<Shape> place(me, next);
        int64_t first = min(place.first, place.last + 1 - TILE);
        if (is_elected()) {
            filled.arrive_expecting(sizeof tile);
            copy_in_bulk(tile, static_cast<const double *>(rows.values) + first * rows.pitch,
                         sizeof tile, filled);
        }
        __syncwarp();
    }

    __device__ void copy_vectors() const {
        constexpr int BYTES = 16;
        int own = me.lane.number % ROW_LANES * BYTES, left = rows.width * value_bytes(rows) - own;
#pragma unroll
        for (int at = 0; at < Shape::WIDTH * int(sizeof(double)); at += ROW_LANES * BYTES)
#pragma unroll
            for (int k = 0; k < LANE_ROWS; k++)
                if (at < left)
                    copy_in(to(row(k)) + own + at, from(k) + own + at);
        me.shared().slot_filled[ring.slot].arrive_after_copies();
    }
};

/* Through registers, which hold the round after the one in the only slot. */
template <class Shape> struct ring_filler<Shape, false> {
    const team_member<Shape> &me;
    round_cursor next{me.first};
    tile_reader<Shape> reader{me.task.blocks, me.lane};

    __device__ ring_filler(const team_member<Shape> &me, int) : me(me) {
        look_up();
        load_next();
    }

    __device__ void fill() {
        reader.tile.store(me.shared().samples(0)[me.warp]);
        samples_stored<SCORES>::attend();
        load_next();
        samples_stored<MOMENTS>::attend();
    }

  private:
    __device__ void look_up() {
        tile_place<Shape> place(me, next);
        reader.look_up(place.first, place.last);
    }

    __device__ void load_next() {
        reader.start_loads();
        next.advance(me.rounds);
        look_up();
    }
};

/* All groups read the same samples, so each calls a share of a later block into L2. */
template <class Shape> __device__ void prefetch_block(const team_member<Shape> &me, int block) {
    const fused_task &task = me.task;
    constexpr int FETCHED_BYTES = 64, ROW_LANES = 8;
    const sample_rows &rows = task.blocks;
    int size = value_bytes(rows), thread = me.thread();
    int at = thread % ROW_LANES * FETCHED_BYTES, padded_block = task.training.padded_block;
    if (block >= task.count || at >= rows.width * size)
        return;
    for (int row = thread / ROW_LANES * Shape::GROUPS + blockIdx.y; row < padded_block;
         row += TEAM_THREADS / ROW_LANES * Shape::GROUPS)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(
            static_cast<const char *>(rows.values) +
            start_of(rows, block * padded_block + row) * size + at));
}
