/* Double-precision tensor-core products of a 16 x 8 tile with 8 rows of a panel, on sm_80 and
 * later.
 *
 * A panel is a matrix of 8 columns. In the layouts below, a lane is (g, t) = (lane / 4, lane % 4).
 */
#pragma once

#include <type_traits>

constexpr int PANEL = 8;

template <class Real>
using pair_of = std::conditional_t<std::is_same_v<Real, float>, float2, double2>;

__device__ inline int warp_number() {
    return __shfl_sync(~0U, int(threadIdx.x) / 32, 0); /* tells the compiler that it is uniform */
}
__device__ inline int lane_number() {
    return threadIdx.x % 32;
}
__device__ inline int lane_g() {
    return lane_number() / 4;
}
__device__ inline int lane_t() {
    return lane_number() % 4;
}

/* Rows g and g + 8 of column t, then of column t + 4. */
struct left_tile {
    double values[4];
};

/* Rows t and t + 4 of column g. */
struct right_tile {
    double values[2];
};

/* Columns 2t and 2t + 1 of row g, then of row g + 8. */
template <class Real> struct tile_of {
    Real values[4];

    __device__ static int row(int k) {
        return lane_g() + k / 2 * 8;
    }
    __device__ static int column(int k) {
        return 2 * lane_t() + k % 2;
    }
    __device__ pair_of<Real> pair(int half) const {
        return {values[2 * half], values[2 * half + 1]};
    }
};

using product_tile = tile_of<double>;

template <class Tile> __device__ void add_to(Tile &sum, const Tile &term) {
#pragma unroll
    for (int k = 0; k < int(sizeof sum.values / sizeof *sum.values); k++)
        sum.values[k] += term.values[k];
}

__device__ inline void multiply_add(product_tile &sum, const left_tile &a, const right_tile &b) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+d"(sum.values[0]), "+d"(sum.values[1]), "+d"(sum.values[2]), "+d"(sum.values[3])
        : "d"(a.values[0]), "d"(a.values[1]), "d"(a.values[2]), "d"(a.values[3]), "d"(b.values[0]),
          "d"(b.values[1]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
    for (int k = 0; k < 4; k++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(sum.values[k % 2 * 2]), "+d"(sum.values[k % 2 * 2 + 1])
            : "d"(a.values[k]), "d"(b.values[k / 2]));
#else
    __trap(); /* no kernel that comes here is launched */
#endif
}

/* `element(row, column)` gives the tile's values. */
template <class Element> __device__ left_tile make_left(Element element) {
    int g = lane_g(), t = lane_t();
    return {{element(g, t), element(g + 8, t), element(g, t + 4), element(g + 8, t + 4)}};
}

__device__ inline double2 operator+(double2 a, double2 b) {
    return {a.x + b.x, a.y + b.y};
}

__device__ inline float2 operator+(float2 a, float2 b) {
    return {a.x + b.x, a.y + b.y};
}

template <class Real> __device__ Real from_lane_across(Real value, int distance) {
    return __shfl_xor_sync(~0U, value, distance);
}

__device__ inline double2 from_lane_across(double2 pair, int distance) {
    return {from_lane_across(pair.x, distance), from_lane_across(pair.y, distance)};
}

__device__ inline float2 from_lane_across(float2 pair, int distance) {
    return {from_lane_across(pair.x, distance), from_lane_across(pair.y, distance)};
}

/* Adds up the lanes whose numbers differ only in the bits from `least` up to below `limit`. */
template <class Value> __device__ Value sum_over_lanes(Value value, int least, int limit) {
#pragma unroll
    for (int distance = least; distance < limit; distance *= 2)
        value = value + from_lane_across(value, distance);
    return value;
}

/* Of two lanes so far apart, the lower gets the sum of their `first`, the other of their `second`.
 */
template <class Value>
__device__ Value split_sums(int lane, Value first, Value second, int distance) {
    bool is_upper = lane & distance;
    return (is_upper ? second : first) + from_lane_across(is_upper ? first : second, distance);
}

/* Of COUNT terms from `first` on, in pairs, so that the additions overlap. */
template <int COUNT, class Term> __device__ auto tree_sum(Term term, int first = 0) {
    if constexpr (COUNT == 1)
        return term(first);
    else
        return tree_sum<COUNT / 2>(term, first) +
               tree_sum<COUNT - COUNT / 2>(term, first + COUNT / 2);
}
