/* The products for the gradient and the Hessian, both at once, from a chunk's tanh v and v. */
#include "cuda/picard/half/squares.cuh"

#include <type_traits>

namespace {

/* Weights that one half holds are far from the optimum, where every fourth square of samples makes
 * a Hessian that steers as well. */
constexpr int THINNING = 4;

__device__ bool thins_hessian(const half_sums &job) {
    return job.may_thin && !*job.has_rests;
}

/* 1 - y^2, of two halves. */
__device__ unsigned slopes_of(unsigned pair) {
    if constexpr (COMPILED_CODE >= HALF_LEAST_CODE)
        asm("{.reg .b32 negated; neg.f16x2 negated, %0; fma.rn.f16x2 %0, negated, %0, %1;}"
            : "+r"(pair)
            : "r"(0x3C003C00));
    return pair;
}

/* A square that overflows becomes the largest half. The Hessian only steers. */
__device__ unsigned squares_of(unsigned pair) {
    constexpr unsigned LARGEST = 0x7BFF7BFF;
    if constexpr (COMPILED_CODE >= HALF_LEAST_CODE)
        asm("mul.f16x2 %0, %0, %0;" : "+r"(pair));
    if constexpr (COMPILED_CODE >= 80)
        asm("min.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(LARGEST));
    else
        pair = __vminu2(pair, LARGEST);
    return pair;
}

template <class Change> __device__ square changed(square s, Change change) {
    return {change(s.x), change(s.y), change(s.z), change(s.w)};
}

/* A thread block takes TILE x TILE squares of both products, over one part of the samples, and a
 * warp ROWS x COLUMNS of those. A stage has DEPTH steps, each with the tanhs and then the values.
 */
template <int TILE, int ROWS, int COLUMNS, int DEPTH, int STAGES> struct products {
    static constexpr int ACROSS = TILE / COLUMNS, WARPS = TILE / ROWS * ACROSS, STEP = 2 * TILE;
    static constexpr int COMPONENTS = TILE * SIDE;
    using ring = square_ring<WARPS, DEPTH * STEP, STAGES>;
    static_assert(TILE % WARPS == 0, "one copy has one source");

    __device__ static void run(const half_sums &job, int count, bool adds) {
        int side = job.padded / SIDE, warp = threadIdx.x / LANES, lane = threadIdx.x % LANES;
        int own_row = warp / ACROSS * ROWS, own_column = warp % ACROSS * COLUMNS;
        int part = blockIdx.z, stages = count / SIDE / DEPTH;
        int first = stages * part / job.parts, end = stages * (part + 1) / job.parts;
        const square *tanhs = static_cast<square *>(job.tanhs) + blockIdx.y * TILE * LANES + lane;
        const square *values = static_cast<square *>(job.values) + blockIdx.x * TILE * LANES + lane;
        int fetched = first * DEPTH * side;
        half_square_sums sums[2][ROWS][COLUMNS][2] = {};

        auto source = [&](int number, int offset) {
            return (number % STEP < TILE ? tanhs : values) +
                   (fetched + number / STEP * side + number % TILE + offset) * LANES;
        };
        auto advance = [&] { fetched += DEPTH * side; };
        /* The Hessian takes every `stride`-th step of the stage, or none for 0. */
        auto add_stage = [&](auto stride, const square *stage, auto fetch) {
            constexpr int STRIDE = decltype(stride)::value;
#pragma unroll
            for (int step = 0; step < DEPTH; step++, stage += STEP * LANES) {
                bool has_hessian = STRIDE == 1 || (STRIDE == THINNING && step % THINNING == 0);
                square v[COLUMNS], squares[COLUMNS];
#pragma unroll
                for (int j = 0; j < COLUMNS; j++) {
                    v[j] = stage[(TILE + own_column + j) * LANES];
                    squares[j] = changed(v[j], squares_of);
                }
#pragma unroll
                for (int i = 0; i < ROWS; i++) {
                    square y = stage[(own_row + i) * LANES], slopes = changed(y, slopes_of);
#pragma unroll
                    for (int j = 0; j < COLUMNS; j++) {
                        multiply_add(sums[0][i][j], y, v[j]);
                        if (has_hessian)
                            multiply_add(sums[1][i][j], slopes, squares[j]);
                    }
                }
                if (step == 0)
                    fetch();
            }
        };
        bool thins = thins_hessian(job);
        int used = first * DEPTH;
        auto use = [&](const square *stage, auto fetch) {
            if (!thins)
                add_stage(std::integral_constant<int, 1>(), stage, fetch);
            else if (DEPTH % THINNING == 0 || used % THINNING == 0)
                add_stage(std::integral_constant<int, THINNING>(), stage, fetch);
            else
                add_stage(std::integral_constant<int, 0>(), stage, fetch);
            used += DEPTH;
        };
        ring::run(end - first, source, advance, use);

        /* No other thread adds to the same sum; an atomic addition just need not wait for it. */
        auto leave = [&](float *sum, float term) {
            if (adds)
                atomicAdd(sum, term);
            else
                *sum = term;
        };
#pragma unroll
        for (int k = 0; k < 2 * ROWS * COLUMNS * 2; k++) {
            int half = k % 2, j = k / 2 % COLUMNS, i = k / 2 / COLUMNS % ROWS;
            int which = k / 2 / COLUMNS / ROWS;
            int row = (2 * part + which) * side + blockIdx.y * TILE + own_row + i;
            int column = blockIdx.x * TILE + own_column + j;
            float *at =
                job.product_parts + ((int64_t(row) * side + column) * 2 + half) * 4 * LANES + lane;
            half_square_sums sum = sums[which][i][j][half];
            leave(at, sum.x);
            leave(at + LANES, sum.y);
            leave(at + 2 * LANES, sum.z);
            leave(at + 3 * LANES, sum.w);
        }
    }
};

template <class Form>
__global__ void __launch_bounds__(Form::WARPS *LANES)
    multiply_halves(half_sums job, int count, bool adds) {
    if (COMPILED_CODE >= HALF_LEAST_CODE)
        Form::run(job, count, adds);
}

using product_kernel = void(half_sums, int, bool);

template <class Form> constexpr kernel_form<product_kernel> form() {
    return {multiply_halves<Form>, Form::COMPONENTS, Form::WARPS * LANES, Form::ring::BYTES};
}

/* For each size of tile, one that needs 96 KB of shared memory and one that needs 48. */
const kernel_form<product_kernel> forms[] = {
    form<products<8, 4, 2, 4, 3>>(),
    form<products<8, 4, 2, 2, 3>>(),
    form<products<4, 2, 2, 8, 3>>(),
    form<products<4, 2, 2, 4, 3>>(),
};

constexpr int THREADS = 256;

/* The parts are in squares, and in each the lanes' first sums come first, then their second ones.
 */
__global__ void total_products(half_sums job) {
    int size = job.padded * job.padded, k = blockIdx.x * THREADS + threadIdx.x, which = blockIdx.y;
    int side = job.padded / SIDE, number = k / (SIDE * SIDE), lane = k % LANES, sum = k / LANES % 8;
    int row = number / side * SIDE + sum / 2 % 2 * 8 + lane / 4;
    int column = number % side * SIDE + sum / 4 * 8 + lane % 4 * 2 + sum % 2;
    if (row >= job.width || column >= job.width)
        return;
    double total = 0;
#pragma unroll 16
    for (int part = 0; part < job.parts; part++)
        total += job.product_parts[(2 * part + which) * int64_t(size) + k];
    job.sums[(which * job.width + row) * job.width + column] =
        total * VALUE_UNIT *
        (which == 0           ? 1
         : thins_hessian(job) ? THINNING * VALUE_UNIT
                              : VALUE_UNIT);
}

/* A warp to each sum of each component. The tensor cores round towards zero, which spoils a long
 * sum of one sign, so the gradient's diagonal is replaced by the projection's. */
__global__ void total_rows(half_sums job, int64_t samples) {
    int n = job.width, row = blockIdx.x, which = threadIdx.y;
    double total = 0;
#pragma unroll 8
    for (int part = threadIdx.x; part < half_row_parts(job.ranks); part += LANES)
        total += job.row_parts[(part * HALF_ROW_SUMS + which) * job.padded + row];
    for (int distance = 1; distance < LANES; distance *= 2)
        total += __shfl_xor_sync(~0U, total, distance);
    if (threadIdx.x == 0)
        job.sums[which == 2 ? row * n + row : (2 * n + which) * n + row] =
            which == 1 ? double(samples) - total : total;
}

} // namespace

cudaError_t half_products_prepare(half_sums *job, card_limits limits) {
    int blocks;
    RETURN_IF_FAILED(choose_form(forms, job->padded, limits, &job->product_form, &blocks));
    int tiles = blocks ? job->padded / forms[job->product_form].components : 0;
    job->parts = blocks ? max(1, blocks / (tiles * tiles)) : 0;
    return cudaSuccess;
}

cudaError_t launch_half_products(half_sums job, int count, bool adds, cudaStream_t stream) {
    const auto &form = forms[job.product_form];
    int tiles = job.padded / form.components;
    form.kernel<<<dim3(tiles, tiles, job.parts), form.threads, form.shared_bytes, stream>>>(
        job, count, adds);
    return cudaGetLastError();
}

cudaError_t launch_half_totals(half_sums job, int64_t samples, cudaStream_t stream) {
    total_products<<<dim3(job.padded * job.padded / THREADS, 2), THREADS, 0, stream>>>(job);
    total_rows<<<job.width, dim3(LANES, HALF_ROW_SUMS), 0, stream>>>(job, samples);
    return cudaGetLastError();
}
