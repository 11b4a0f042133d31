/* v = W z for a chunk, with tanh v and the sums of each component. W is the sum of two halves, as
 * its rounding would be the same in every sample, where that of z averages out. The second
 * half is skipped where it is all zeros. */
#include "cuda/picard/half/squares.cuh"

#include <type_traits>

namespace {

constexpr int WARP_SQUARES = HALF_WARP_SAMPLES / SIDE, TILE_SQUARES = HALF_SAMPLES / SIDE;
constexpr int WARPS_ALONG = TILE_SQUARES / WARP_SQUARES;

/* One component's sums in one lane. With d = (1 + exp(-2 |v|)) / 2, |tanh v| = 1 / d - 1 and
 * log cosh v = |v| + log d, so many values share a logarithm. */
struct row_sums {
    float log_cosh = 0, squares = 0, by_value = 0; /* the first and last in VALUE_UNITs */

    __device__ float add(float value, float &product) {
        float power, inverse, size = fabsf(value);
        asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(size * (-2.88539008F * VALUE_UNIT)));
        float d = fmaf(0.5F, power, 0.5F);
        asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(d));
        float y = inverse - 1;
        product *= d;
        log_cosh += size;
        squares = fmaf(y, y, squares);
        by_value = fmaf(y, size, by_value);
        return copysignf(y, value);
    }

    __device__ void add_pair(float first, float second, float &product, unsigned &tanhs,
                             unsigned &values) {
        constexpr float SCALE = 1 / (WEIGHT_GAIN * VALUE_UNIT);
        float first_tanh = add(first * SCALE, product);
        tanhs = pair_of_halves(first_tanh, add(second * SCALE, product));
        values = pair_of_halves(first * SCALE, second * SCALE);
    }

    __device__ void add_logarithm(float product) {
        log_cosh = fmaf(__log2f(product), 0.69314718F / VALUE_UNIT, log_cosh);
    }

    /* Four lanes share the row. */
    __device__ void leave(double *part, int padded, bool adds) const {
        float sums[HALF_ROW_SUMS] = {log_cosh * VALUE_UNIT, squares, by_value * VALUE_UNIT};
#pragma unroll
        for (int k = 0; k < HALF_ROW_SUMS; k++) {
            sums[k] += __shfl_xor_sync(~0U, sums[k], 1);
            sums[k] += __shfl_xor_sync(~0U, sums[k], 2);
        }
        int own = threadIdx.x % 4;
        float sum = own == 0 ? sums[0] : own == 1 ? sums[1] : sums[2];
        if (own < HALF_ROW_SUMS)
            part[own * padded] = sum + (adds ? part[own * padded] : 0);
    }
};

/* A thread block takes DOWN warps of ROWS squares of components, and every ranks-th tile of
 * samples. A stage has DEPTH steps of the inner sum, each with the two halves of W and then z. */
template <int DOWN, int ROWS, int DEPTH, int STAGES> struct projection {
    static constexpr int WARPS = DOWN * WARPS_ALONG, WEIGHTS = DOWN * ROWS;
    static constexpr int STEP = 2 * WEIGHTS + TILE_SQUARES;
    static constexpr int AT_ONCE =
        COMPILED_CODE < 80 ? 1 : 32 / ROWS / WARPS; /* by the registers */
    using ring = square_ring<WARPS, DEPTH * STEP, STAGES>;
    static_assert(2 * WEIGHTS % WARPS == 0 && TILE_SQUARES % WARPS == 0, "one copy has one source");

    __device__ static void run(const half_sums &job, const square *halves, int tiles, bool adds) {
        int side = job.padded / SIDE, warp = threadIdx.x / LANES, lane = threadIdx.x % LANES;
        int own_row = warp / WARPS_ALONG * ROWS, own_sample = warp % WARPS_ALONG * WARP_SQUARES;
        int first_row = blockIdx.x * WEIGHTS, rank = blockIdx.y;
        int own_tiles = (tiles - rank + job.ranks - 1) / job.ranks;
        int tile_stride = job.ranks * TILE_SQUARES * side * LANES;

        const square *weights =
            static_cast<square *>(job.weights) + 2 * first_row * side * LANES + lane;
        const square *samples = halves + rank * TILE_SQUARES * side * LANES + lane;
        bool has_rests = *job.has_rests;
        int fetched = 0, used = 0;
        int out = ((rank * TILE_SQUARES + own_sample) * side + first_row + own_row) * LANES + lane;
        half_square_sums sums[ROWS][WARP_SQUARES][2] = {};
        row_sums rows[ROWS][2];

        auto source = [&](int first, int offset) -> const square * {
            int inner = fetched + first / STEP, k = first % STEP;
            if (k < 2 * WEIGHTS && offset % 2 == 1 && !has_rests)
                return nullptr;
            int row = k < 2 * WEIGHTS ? k : k - 2 * WEIGHTS;
            return (k < 2 * WEIGHTS ? weights : samples) + ((row + offset) * side + inner) * LANES;
        };
        auto advance = [&] {
            fetched += DEPTH;
            if (fetched == side) {
                fetched = 0;
                samples += tile_stride;
            }
        };
        auto finish_tile = [&] {
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                float upper = 1, lower = 1;
#pragma unroll
                for (int j = 0; j < WARP_SQUARES; j++) {
                    half_square_sums &near = sums[i][j][0], &far = sums[i][j][1];
                    square tanhs, values;
                    rows[i][0].add_pair(near.x, near.y, upper, tanhs.x, values.x);
                    rows[i][1].add_pair(near.z, near.w, lower, tanhs.y, values.y);
                    rows[i][0].add_pair(far.x, far.y, upper, tanhs.z, values.z);
                    rows[i][1].add_pair(far.z, far.w, lower, tanhs.w, values.w);
                    static_cast<square *>(job.tanhs)[out + (j * side + i) * LANES] = tanhs;
                    static_cast<square *>(job.values)[out + (j * side + i) * LANES] = values;
                    near = far = {};
                }
                rows[i][0].add_logarithm(upper);
                rows[i][1].add_logarithm(lower);
            }
            out += tile_stride;
        };
        auto add_stage = [&](auto halves_of_weights, const square *stage, auto fetch) {
#pragma unroll
            for (int step = 0; step < DEPTH; step++, stage += STEP * LANES) {
                square z[WARP_SQUARES];
#pragma unroll
                for (int j = 0; j < WARP_SQUARES; j++)
                    z[j] = stage[(2 * WEIGHTS + own_sample + j) * LANES];
#pragma unroll
                for (int i = 0; i < decltype(halves_of_weights)::value * ROWS; i++) {
                    square w = stage[(2 * (own_row + i % ROWS) + i / ROWS) * LANES];
#pragma unroll
                    for (int j = 0; j < WARP_SQUARES; j++)
                        multiply_add(sums[i % ROWS][j], w, z[j]);
                }
                if (step == 0)
                    fetch();
            }
        };
        auto use = [&](const square *stage, auto fetch) {
            if (has_rests)
                add_stage(std::integral_constant<int, 2>(), stage, fetch);
            else
                add_stage(std::integral_constant<int, 1>(), stage, fetch);
            used += DEPTH;
            if (used == side) {
                used = 0;
                finish_tile();
            }
        };
        ring::run(own_tiles * (side / DEPTH), source, advance, use);

        double *part = job.row_parts +
                       (rank * WARPS_ALONG + warp % WARPS_ALONG) * HALF_ROW_SUMS * job.padded +
                       (first_row + own_row) * SIDE + lane / 4;
#pragma unroll
        for (int i = 0; i < 2 * ROWS; i++)
            rows[i / 2][i % 2].leave(part + i * (SIDE / 2), job.padded, adds);
    }
};

template <class Form>
__global__ void __launch_bounds__(Form::WARPS *LANES, Form::AT_ONCE)
    project_halves(half_sums job, const square *halves, int tiles, bool adds) {
    if (COMPILED_CODE >= HALF_LEAST_CODE)
        Form::run(job, halves, tiles, adds);
}

using projection_kernel = void(half_sums, const square *, int, bool);

template <class Form> constexpr kernel_form<projection_kernel> form() {
    return {project_halves<Form>, Form::WEIGHTS * SIDE, Form::WARPS * LANES, Form::ring::BYTES};
}

/* The fastest first. They need 192, 96 and 48 KB of shared memory. */
const kernel_form<projection_kernel> forms[] = {
    form<projection<2, 4, 4, 3>>(),
    form<projection<2, 2, 2, 4>>(),
    form<projection<2, 2, 2, 2>>(),
};

} // namespace

cudaError_t half_projection_prepare(half_sums *job, card_limits limits) {
    int blocks;
    RETURN_IF_FAILED(choose_form(forms, job->padded, limits, &job->projection_form, &blocks));
    job->ranks =
        blocks ? max(1, blocks / (job->padded / forms[job->projection_form].components)) : 0;
    return cudaSuccess;
}

cudaError_t launch_half_projection(half_sums job, const void *halves, int count, bool adds,
                                   cudaStream_t stream) {
    const auto &form = forms[job.projection_form];
    form.kernel<<<dim3(job.padded / form.components, job.ranks), form.threads, form.shared_bytes,
                  stream>>>(job, static_cast<const square *>(halves), count / HALF_SAMPLES, adds);
    return cudaGetLastError();
}
