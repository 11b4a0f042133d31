/* Products of floats on the bfloat16 tensor cores, which are many times faster than the double
 * ones. A value is split in two, and three products stand for one. A term then has a relative error
 * near 1e-5, but of random sign, so a mean over samples is as good as float32's. */
#pragma once

#include "cuda/tensor/tensor_tile.cuh"

/* A product_tile in float32. */
using narrow_tile = float4;

__device__ inline narrow_tile narrowed(const product_tile &tile) {
    return {float(tile.values[0]), float(tile.values[1]), float(tile.values[2]),
            float(tile.values[3])};
}

__device__ inline void add_to(narrow_tile &sum, narrow_tile term) {
    sum = {sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
}

/* This lane's pair from each of TILE rows and two panels: [row / 8][panel]. */
struct bfloat_square {
    unsigned pairs[2][2];
};

struct split_square {
    bfloat_square high, low;

    __device__ void set(int panel, narrow_tile tile) {
        set_pair(0, panel, tile.x, tile.y);
        set_pair(1, panel, tile.z, tile.w);
    }

  private:
    __device__ static unsigned rounded(float first, float second) {
        unsigned pair;
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
        return pair;
    }
    __device__ void set_pair(int half, int panel, float first, float second) {
        unsigned pair = high.pairs[half][panel] = rounded(first, second);
        low.pairs[half][panel] = rounded(first - __uint_as_float(pair << 16),
                                         second - __uint_as_float(pair & 0xFFFF0000));
    }
};

/* Adds `a` times the transpose of one half of `b`'s rows. */
__device__ inline void multiply_add(narrow_tile &sum, const bfloat_square &a,
                                    const bfloat_square &b, int half) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
        : "r"(a.pairs[0][0]), "r"(a.pairs[1][0]), "r"(a.pairs[0][1]), "r"(a.pairs[1][1]),
          "r"(b.pairs[half][0]), "r"(b.pairs[half][1]));
}

/* The tensor cores round towards zero, which would bias a long sum, so they make only its terms. */
__device__ inline void multiply_add(narrow_tile &sum, const split_square &a, const split_square &b,
                                    int half) {
    narrow_tile term{};
    multiply_add(term, a.low, b.high, half);
    multiply_add(term, a.high, b.low, half);
    multiply_add(term, a.high, b.high, half);
    add_to(sum, term);
}

/* Of a matrix that is stored as narrow tiles in row-major order: this lane's share of one. */
__device__ inline narrow_tile &narrow_tile_at(void *values, int columns, int down, int across) {
    return static_cast<narrow_tile *>(
        values)[(down * (columns / PANEL) + across) * 32 + lane_number()];
}
