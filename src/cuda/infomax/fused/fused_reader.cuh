/* Brings tiles of samples from global memory into a warp's registers. */
#pragma once

#include "cuda/infomax/fused/fused_layout.cuh"
#include "cuda/runtime/launch.cuh"

template <class Shape> constexpr bool COPIES_IN_BULK = Shape::COPIES_AHEAD &&COMPILED_CODE >= 90;

__device__ inline int64_t start_of(const sample_rows &rows, int row) {
    return rows.starts ? __ldg(rows.starts + row) : int64_t(strip_row(row)) * rows.pitch;
}

/* The loads are volatile so that they start where they stand, long before their use. */
__device__ inline void start_load(vector_of<double> &to, const double *from) {
    asm volatile("ld.global.nc.v2.f64 {%0, %1}, [%2];"
                 : "=d"(to.values[0]), "=d"(to.values[1])
                 : "l"(from));
}

__device__ inline void start_load(vector_of<float> &to, const float *from) {
    asm volatile("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(to.values[0]), "=f"(to.values[1]), "=f"(to.values[2]), "=f"(to.values[3])
                 : "l"(from));
}

/* This one waits, to convert. */
__device__ inline void start_load(vector_of<double> &to, const float *from) {
    float2 pair = __ldg(reinterpret_cast<const float2 *>(from));
    to = {{pair.x, pair.y}};
}

/* Columns past the samples' width repeat the last ones. They meet only zeros of W. */
template <class Shape> struct tile_reader {
    using Real = typename Shape::Real;
    using vector = vector_of<Real>;

    const sample_rows &rows;
    typename Shape::tile tile;
    int64_t starts[2];

    __device__ tile_reader(const sample_rows &rows, tile_lane<Real> lane)
        : rows(rows), tile(lane) {}

    /* Finds the tile that begins at a row. Rows past `last` repeat it. */
    __device__ void look_up(int first, int last) {
#pragma unroll
        for (int half = 0; half < 2; half++)
            starts[half] = start_of(rows, min(first + 8 * half + tile.lane.g(), last));
    }

    __device__ void start_loads() {
        if (sizeof(Real) > sizeof(float) && rows.narrow)
            start_loads_of<float>();
        else
            start_loads_of<Real>();
    }

  private:
    template <class Stored> __device__ void start_loads_of() {
        int own = tile.column(0), last = rows.width - vector::COUNT - own;
        tile.for_each_part([&](vector &part, int half, int step) {
            int further = 4 * vector::COUNT * step;
            start_load(part, static_cast<const Stored *>(rows.values) + starts[half] + own +
                                 (further < Shape::WIDTH - TILE ? further : min(further, last)));
        });
    }
};

/* A tile of the rows of W that groups have posted, in a warp's registers and in shared memory. */
template <class Shape> struct posted_rows {
    using Real = typename Shape::Real;

    const team_member<Shape> &me;
    typename Shape::tile tile{me.lane};
    Real bias[2];

    /* The tile goes to the warp's place in `rows`, where it may keep its tags. */
    __device__ void await(epoch when, int tile_number) {
        const auto &posted = reinterpret_cast<typename Shape::halves &>(
            me.exchange().rows_of(2 * tile_number, when));
        auto &stored = me.shared().rows[me.warp];
        if constexpr (COPIES_IN_BULK<Shape>) {
            await_copy(when, stored, posted);
        } else {
            await_posters(when, posted);
            when.await([&] { peek(posted); }, [&](auto action) { tile.for_each_value(action); });
            tile.store(stored);
        }
    }

  private:
    /* The groups keep in step, so their posts have nearly always come after one trip to L2. Asking
     * first whether they have would take two. */
    __device__ void await_copy(epoch when, typename Shape::halves &stored,
                               const typename Shape::halves &posted) {
        constexpr unsigned TRIP_CYCLES = 500;
        for (unsigned began = clock(); unsigned(clock()) - began < TRIP_CYCLES;) {
        }
        bool has_tried = false;
        when.await(
            [&] {
                if (has_tried)
                    await_posters(when, posted);
                has_tried = true;
                copy(stored, posted);
            },
            [&](auto action) {
                tile.for_each_value(action);
                action(bias[0]);
                action(bias[1]);
            });
    }

    /* One value from each warp and rank that posts, which takes few bytes. */
    __device__ void await_posters(epoch when, const typename Shape::halves &posted) {
        int column = me.lane.t() % Shape::TILES * TILE;
        Real firsts[4];
        when.await(
            [&] {
#pragma unroll
                for (int k = 0; k < 4; k++)
                    epoch::peek(firsts[k], &posted[k % 2].template at<Real>(
                                               me.lane.g(), k < 2 ? Shape::WIDTH : column));
            },
            firsts);
        bias[0] = firsts[0];
        bias[1] = firsts[1];
    }

    __device__ void peek(const typename Shape::halves &posted) {
        tile.for_each_part([&](vector_of<Real> &part, int half, int step) {
            epoch::peek(part, &posted[half].template at<Real>(me.lane.g(), tile.column(step)));
        });
    }

    __device__ void copy(typename Shape::halves &stored, const typename Shape::halves &posted) {
        phase_barrier &landed = me.shared().rows_landed[me.warp];
        bool &parity = me.shared().rows_parity[me.warp];
        bool awaited = parity;
        __syncwarp();
        if (is_elected()) {
            fence_bulk_copies();
            landed.arrive_expecting(sizeof stored);
            copy_in_bulk(stored, posted, sizeof stored, landed);
            parity = !awaited;
        }
        __syncwarp();
        landed.wait(awaited);
        tile.template load<Real>(stored);
#pragma unroll
        for (int half = 0; half < 2; half++)
            bias[half] = stored[half].template at<Real>(me.lane.g(), Shape::WIDTH);
    }
};
