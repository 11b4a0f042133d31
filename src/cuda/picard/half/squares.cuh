/* Squares of halves: their product, and their way into shared memory. */
#pragma once

#include "cuda/picard/half/kernels.h"
#include "cuda/runtime/launch.cuh"

#include <cuda_fp16.h>

constexpr int SIDE = 16, LANES = 32, SQUARE_BYTES = SIDE * SIDE * HALF_BYTES;

/* Weights are stored this much larger, so that their second halves stay clear of the subnormal
 * range, and values this much smaller, so that a spike of a million does not overflow. */
constexpr float WEIGHT_GAIN = 256, VALUE_UNIT = 16;

/* A lane's share of a square. With g = lane / 4 and t = lane % 4, it has columns 2 t and 2 t + 1 of
 * row g in x, and of row g + 8 in y. z and w are the same, eight columns on. */
using square = uint4;

/* A lane's share of 16 x 8 sums: the same two columns of row g, and of row g + 8. */
using half_square_sums = float4;

__device__ inline unsigned pair_of_halves(float first, float second) {
    __half2_raw pair = __floats2half2_rn(first, second);
    return pair.x | unsigned(pair.y) << 16;
}

/* Adds `a` times the transpose of `b`, whose first eight rows make the first sums. */
__device__ inline void multiply_add(half_square_sums (&sums)[2], square a, square b) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
        half_square_sums &sum = sums[half];
        unsigned near = half ? b.y : b.x, far = half ? b.w : b.z;
        if constexpr (COMPILED_CODE >= 80)
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(near), "r"(far));
        else if constexpr (COMPILED_CODE >= HALF_LEAST_CODE)
            asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, "
                "{%8}, {%0, %1, %2, %3};\n"
                "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%6, %7}, "
                "{%9}, {%0, %1, %2, %3};"
                : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(near), "r"(far));
    }
}

/* A ring of STAGES stages in shared memory, each of SQUARES squares, which WARPS warps fill ahead
 * of their use. From 8.0 on the copies are asynchronous; before, they wait in registers for a step.
 */
template <int WARPS, int SQUARES, int STAGES> struct square_ring {
    static constexpr int BYTES = STAGES * SQUARES * SQUARE_BYTES, EACH = SQUARES / WARPS;
    static_assert(SQUARES % WARPS == 0, "every warp copies as many squares");

    /* `source(k, warp)` is where this lane's share of square k + warp of the next stage lies, or
     * null if it is not needed. `advance` moves on to the stage after it. `use` gets this lane's
     * share of a stage's first square, and a function to call once its own work is under way, which
     * starts the next copies.
     */
    template <class Source, class Advance, class Use>
    __device__ static void run(int steps, Source source, Advance advance, Use use) {
        extern __shared__ square ring[];
        [[maybe_unused]] square waiting[EACH] = {};
        auto place = [&](int stage, int copy) {
            return ring + (stage * SQUARES + copy * WARPS) * LANES + threadIdx.x;
        };
        auto fetch = [&](int step, int stage) {
            if (step < steps) {
#pragma unroll
                for (int copy = 0; copy < EACH; copy++) {
                    const square *from = source(copy * WARPS, int(threadIdx.x / LANES));
                    if (!from)
                        continue;
                    if constexpr (COMPILED_CODE >= 80)
                        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                                         unsigned(__cvta_generic_to_shared(place(stage, copy)))),
                                     "l"(from)
                                     : "memory");
                    else
                        waiting[copy] = *from;
                }
                advance();
            }
            if constexpr (COMPILED_CODE >= 80)
                asm volatile("cp.async.commit_group;" ::: "memory");
        };
        auto land = [&](int step, int stage) {
            if (COMPILED_CODE < 80 && step < steps)
#pragma unroll
                for (int copy = 0; copy < EACH; copy++)
                    *place(stage, copy) = waiting[copy];
        };
        for (int step = 0; step < STAGES - 1; step++) {
            fetch(step, step);
            land(step, step);
        }
        for (int step = 0, stage = 0, spare = STAGES - 1; step < steps; step++) {
            if constexpr (COMPILED_CODE >= 80)
                asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
            __syncthreads();
            use(ring + stage * SQUARES * LANES + threadIdx.x % LANES,
                [&] { fetch(step + STAGES - 1, spare); });
            land(step + STAGES - 1, spare);
            spare = stage;
            stage = stage + 1 == STAGES ? 0 : stage + 1;
        }
    }
};

/* One instance of a kernel's template. Its thread blocks take `components` at a time. */
template <class Kernel> struct kernel_form {
    Kernel *kernel;
    int components, threads, shared_bytes;
};

/* Takes the first form that suits the width and the card, and tells how many of its thread blocks
 * the card holds at once; 0 if no form does. */
template <class Kernel, int COUNT>
cudaError_t choose_form(const kernel_form<Kernel> (&forms)[COUNT], int padded, card_limits limits,
                        int *chosen, int *blocks) {
    *blocks = 0;
    for (*chosen = 0; *chosen < COUNT; ++*chosen) {
        const kernel_form<Kernel> &form = forms[*chosen];
        bool can_run = false;
        if (padded % form.components == 0)
            RETURN_IF_FAILED(
                prepare_kernel(form.kernel, HALF_LEAST_CODE, form.shared_bytes, &can_run));
        if (!can_run)
            continue;
        RETURN_IF_FAILED(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
            blocks, form.kernel, form.threads, form.shared_bytes));
        *blocks *= limits.multiprocessors;
        break;
    }
    return cudaSuccess;
}
