/* The high-pass filter of base/highpass.c, with a thread for each channel of each tile.
 *
 * The filter is linear. So its state after a tile is the state that the tile's samples leave in a
 * filter at rest, plus a fixed matrix times the state before. One kernel finds the first term for
 * all tiles, a second carries the state along each stretch, and a third filters every tile from its
 * true state. Nothing is approximated. */
#include "cuda/runtime/precision.cuh"
#include "cuda/samples/store_kernels.h"

namespace {

constexpr int THREADS = 128, LOADED = 8; /* values in flight for a thread */

/* Transposed direct form II. */
__host__ __device__ double step(const highpass &filter, filter_state &state, double value) {
    for (int s = 0; s < HIGHPASS_SECTIONS; s++) {
        double in = filter.sections[s].gain * value, *own = state.values + 2 * s;
        value = in + own[0];
        own[0] = own[1] - 2 * in - filter.sections[s].a1 * value;
        own[1] = in - filter.sections[s].a2 * value;
    }
    return value;
}

__device__ void add_scaled(filter_state &sum, const filter_state &term, double factor) {
#pragma unroll
    for (int k = 0; k < FILTER_STATES; k++)
        sum.values[k] += factor * term.values[k];
}

/* What a tile of zeros makes of each unit state. */
struct tile_map {
    filter_state columns[FILTER_STATES];

    explicit tile_map(const highpass &filter) : columns{} {
        for (int k = 0; k < FILTER_STATES; k++) {
            columns[k].values[k] = 1;
            for (int t = 0; t < FILTER_TILE; t++)
                step(filter, columns[k], 0);
        }
    }
};

/* Some values of one channel, in the order in which they are filtered. */
template <class Stored> struct series {
    Stored *values;
    int64_t stride, count;

    __device__ series part(int64_t first, int64_t most) const {
        return {values + first * stride, stride, min(most, count - first)};
    }
    __device__ series reversed() const {
        return {values + (count - 1) * stride, -stride, count};
    }

    /* Calls visit(value, its place), which may store there. */
    template <class Visit> __device__ void for_each(Visit visit) const {
        for (int64_t done = 0; done < count; done += LOADED) {
            Stored loaded[LOADED];
#pragma unroll
            for (int k = 0; k < LOADED; k++)
                loaded[k] = values[min(done + k, count - 1) * stride];
#pragma unroll
            for (int k = 0; k < LOADED; k++)
                if (done + k < count)
                    visit(double(loaded[k]), values + (done + k) * stride);
        }
    }
};

template <class Stored>
__device__ series<Stored> series_of(const device_filtering &work, int stretch, int channel,
                                    bool backwards) {
    const tiled_stretch &own = work.stretches[stretch];
    series<Stored> forth{static_cast<Stored *>(work.rows.values) + own.row * work.rows.pitch +
                             channel,
                         work.rows.pitch, own.count};
    return backwards ? forth.reversed() : forth;
}

__device__ int64_t thread_number() {
    return int64_t(blockIdx.x) * THREADS + threadIdx.x;
}

/* The samples that are mirrored before the series, from its start outwards. */
template <class Stored>
__device__ series<Stored> mirror_of(const device_filtering &work, series<Stored> whole) {
    return whole.part(1, work.filter.settling);
}

template <class Stored> __global__ void begin_stretches(device_filtering work) {
    int64_t number = thread_number();
    if (number >= int64_t(work.stretch_count) * work.rows.width)
        return;
    auto whole = series_of<Stored>(work, number / work.rows.width, number % work.rows.width, false);
    auto mirror = mirror_of(work, whole);
    double level = *whole.values, sum = 0;
    mirror.for_each([&](double value, Stored *) { sum += value - level; });
    level += sum / double(mirror.count + 1);
    filter_state state{};
    mirror.reversed().for_each(
        [&](double value, Stored *) { step(work.filter, state, value - level); });
    work.levels[number] = level;
    work.starts[number] = state;
}

/* With FILTERS, runs each tile from its state and stores the result. Without, runs it from rest and
 * stores the state. */
template <class Stored, bool FILTERS>
__global__ void run_tiles(device_filtering work, bool backwards, int64_t first, int64_t end) {
    int64_t number = first + thread_number();
    if (number >= end)
        return;
    int64_t tile = number / work.rows.width;
    int channel = number % work.rows.width, stretch = 0;
    for (int after = work.stretch_count; after - stretch > 1;) {
        int middle = (stretch + after) / 2;
        (work.stretches[middle].first_tile <= tile ? stretch : after) = middle;
    }
    double level = backwards ? 0 : work.levels[int64_t(stretch) * work.rows.width + channel];
    filter_state state = FILTERS ? work.states[number] : filter_state{};
    series_of<Stored>(work, stretch, channel, backwards)
        .part((tile - work.stretches[stretch].first_tile) * FILTER_TILE, FILTER_TILE)
        .for_each([&](double value, Stored *place) {
            double filtered = step(work.filter, state, value - level);
            if (FILTERS)
                *place = Stored(filtered);
        });
    if (!FILTERS)
        work.states[number] = state;
}

/* The state in which the backward pass reaches the stretch's end. It has then run over what the
 * forward pass makes of the mirrored samples, and each of those adds its impulse response. */
template <class Stored>
__device__ filter_state turn_round(const device_filtering &work, series<Stored> whole, double level,
                                   filter_state at_last_tile) {
    filter_state forth = at_last_tile, back{}, impulse{};
    whole.part((whole.count - 1) / FILTER_TILE * FILTER_TILE, FILTER_TILE)
        .for_each([&](double value, Stored *) { step(work.filter, forth, value - level); });
    step(work.filter, impulse, 1);
    mirror_of(work, whole.reversed()).for_each([&](double value, Stored *) {
        add_scaled(back, impulse, step(work.filter, forth, value - level));
        step(work.filter, impulse, 0);
    });
    return back;
}

/* Replaces each tile's state from rest by its true state at the start. */
template <class Stored>
__global__ void carry_states(device_filtering work, bool backwards, tile_map map) {
    int64_t number = thread_number(), width = work.rows.width;
    if (number >= work.stretch_count * width)
        return;
    int stretch = number / width, channel = number % width;
    int64_t tiles = divide_up(work.stretches[stretch].count, FILTER_TILE);
    filter_state *states = work.states + work.stretches[stretch].first_tile * width + channel;
    filter_state state = work.starts[number];
    for (int64_t done = 0; done < tiles - 1; done += LOADED) {
        filter_state next[LOADED];
#pragma unroll
        for (int k = 0; k < LOADED; k++)
            next[k] = states[min(done + k, tiles - 1) * width];
#pragma unroll
        for (int k = 0; k < LOADED; k++) {
            if (done + k >= tiles - 1)
                continue;
            states[(done + k) * width] = state;
#pragma unroll
            for (int column = 0; column < FILTER_STATES; column++)
                add_scaled(next[k], map.columns[column], state.values[column]);
            state = next[k];
        }
    }
    states[(tiles - 1) * width] = state;
    if (!backwards)
        work.starts[number] = turn_round(work, series_of<Stored>(work, stretch, channel, false),
                                         work.levels[number], state);
}

unsigned blocks_for(int64_t threads) {
    return unsigned(divide_up(threads, THREADS));
}

template <class Stored, bool FILTERS>
void run_all_tiles(const device_filtering &work, bool backwards, cudaStream_t stream) {
    int64_t all = work.tile_count * work.rows.width, most = LAUNCH_VALUES / FILTER_TILE;
    for (int64_t first = 0; first < all; first += most) {
        int64_t end = first + most < all ? first + most : all;
        run_tiles<Stored, FILTERS>
            <<<blocks_for(end - first), THREADS, 0, stream>>>(work, backwards, first, end);
    }
}

} // namespace

cudaError_t launch_filter(device_filtering work, cudaStream_t stream) {
    const tile_map map(work.filter);
    unsigned blocks = blocks_for(int64_t(work.stretch_count) * work.rows.width);
    with_real(work.rows.narrow, [&](auto stored) {
        using Stored = decltype(stored);
        begin_stretches<Stored><<<blocks, THREADS, 0, stream>>>(work);
        for (int backwards = 0; backwards < 2; backwards++) {
            run_all_tiles<Stored, false>(work, backwards, stream);
            carry_states<Stored><<<blocks, THREADS, 0, stream>>>(work, backwards, map);
            run_all_tiles<Stored, true>(work, backwards, stream);
        }
    });
    return cudaGetLastError();
}
