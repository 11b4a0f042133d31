/* How a warp of the kernel for long blocks takes in tagged values. */
#pragma once

#include "cuda/infomax/long/long_layout.cuh"

/* Loads again, from `place(k)`, those of the pairs that were stale, until none is in any lane. */
template <int COUNT, class Place>
__device__ void await_pairs(double2 (&pairs)[COUNT], int tag, Place place) {
    while (has_stale(pairs, tag)) {
#pragma unroll
        for (int k = 0; k < COUNT; k++) {
            int stale = 0;
            note_stale(stale, pairs[k], tag);
            if (stale & 1)
                pairs[k] = receive(place(k));
        }
    }
}

/* BATCHES of COUNT pairs, the k-th of all from `place(k)`. Only the first batch is asked for before
 * it has come, since loads that prove stale take L2's time from the senders. */
template <int BATCHES, int COUNT, class Place> struct incoming_pairs {
    const Place place;
    const int tag;
    double2 batches[BATCHES][COUNT] = {};

    __device__ incoming_pairs(Place where, int new_tag, bool is_wanted)
        : place(where), tag(new_tag) {
        if (is_wanted)
            load(0);
    }

    /* Takes every k in turn, as a constant. */
    __device__ double2 await(int k) {
        if (k % COUNT == 0)
            await_pairs(batches[k / COUNT], tag, [&](int other) { return place(k + other); });
#pragma unroll
        for (int later = 1; later < BATCHES && k == 0; later++)
            load(later);
        return (*this)[k];
    }
    __device__ double2 operator[](int k) const {
        return batches[k / COUNT][k % COUNT];
    }

  private:
    __device__ void load(int batch) {
#pragma unroll
        for (int k = 0; k < COUNT; k++)
            batches[batch][k] = receive(place(batch * COUNT + k));
    }
};

template <int TOTAL, int COUNT = (TOTAL < 4 ? TOTAL : 4), class Place>
__device__ auto ask_for(int tag, Place place, bool is_wanted = true) {
    return incoming_pairs<TOTAL / COUNT, COUNT, Place>(place, tag, is_wanted);
}

/* The lane's places in COUNT squares of each step, from its first on. */
template <class Shape, int COUNT> struct squares_from {
    const double2 *first;

    __device__ const double2 *operator()(int k) const {
        return first + k / COUNT * Shape::STEP_PAIRS + k % COUNT * 32;
    }
};

/* A quarter of a warp reads a line, so that each lane adds a quarter of the ranks' parts. */
template <class Shape> constexpr int LANE_PARTS = Shape::RANKS / (32 / LINE_PAIRS);

/* Asks for every rank's part of LINES lines. `first(line)` is where the first rank has sent one,
 * and the ranks are `pitch` pairs apart. */
template <class Shape, int LINES, class First>
__device__ auto ask_for_lines(int tag, int pitch, First first, bool is_wanted = true) {
    constexpr int PARTS = LANE_PARTS<Shape>;
    int own = lane_number() / LINE_PAIRS * PARTS * pitch + lane_number() % LINE_PAIRS;
    return ask_for<LINES * PARTS, PARTS>(
        tag, [=](int k) { return first(k / PARTS) + own + k % PARTS * pitch; }, is_wanted);
}

/* Each quarter of the warp gets the whole line. Takes the lines in turn. */
template <class Shape, class Incoming> __device__ double2 sum_line(Incoming &parts, int line) {
    constexpr int PARTS = LANE_PARTS<Shape>;
    parts.await(line * PARTS);
    double2 sum = tree_sum<PARTS>([&parts](int k) { return parts[k]; }, line * PARTS);
    return sum_over_lanes(sum, LINE_PAIRS, 32);
}
