/* Rounds samples and weights to squares of halves. */
#include "cuda/picard/half/squares.cuh"
#include "cuda/runtime/precision.cuh"

namespace {

constexpr int COLUMNS = HALF_COMPONENTS, THREADS = COLUMNS / SIDE * LANES;
constexpr int EACH = SIDE * COLUMNS / THREADS;

__device__ unsigned remainders(float2 pair) {
    return pair_of_halves(pair.x - __half2float(__float2half_rn(pair.x)),
                          pair.y - __half2float(__float2half_rn(pair.y)));
}

/* A thread block reads SIDE rows of COLUMNS values in whole lines, which matters across the bus.
 * With `has_rests`, each row of squares is followed by one of what it leaves. */
template <class Stored>
__global__ void __launch_bounds__(THREADS)
    halve(device_samples from, float gain, square *halves, int *has_rests) {
    __shared__ __align__(8) float tile[SIDE][COLUMNS + 8];
    int across = int(divide_up(from.width, COLUMNS)), first_row = blockIdx.x / across * SIDE;
    int column = blockIdx.x % across * COLUMNS + threadIdx.x % COLUMNS;
    Stored loaded[EACH] = {};
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        int row = first_row + k * (THREADS / COLUMNS) + threadIdx.x / COLUMNS;
        if (row < from.count && column < from.width)
            loaded[k] =
                static_cast<Stored *>(from.values)[stored_row(&from, row) * from.pitch + column];
    }
#pragma unroll
    for (int k = 0; k < EACH; k++)
        tile[k * (THREADS / COLUMNS) + threadIdx.x / COLUMNS][threadIdx.x % COLUMNS] =
            float(loaded[k]) * gain;
    __syncthreads();
    int lane = threadIdx.x % LANES;
    auto make = [&](auto round) {
        auto pair = [&](int down, int along) {
            return round(reinterpret_cast<float2 &>(
                tile[lane / 4 + down][threadIdx.x / LANES * SIDE + lane % 4 * 2 + along]));
        };
        return square{pair(0, 0), pair(8, 0), pair(0, 8), pair(8, 8)};
    };
    int at = (blockIdx.x + (has_rests ? first_row / SIDE * across : 0)) * THREADS + threadIdx.x;
    halves[at] = make([](float2 pair) { return pair_of_halves(pair.x, pair.y); });
    if (!has_rests)
        return;
    square rest = halves[at + across * THREADS] = make(remainders);
    if ((rest.x | rest.y | rest.z | rest.w) & 0x7FFF7FFF)
        *has_rests = true;
}

} // namespace

cudaError_t launch_halve_weights(half_sums job, const double *weights, cudaStream_t stream) {
    device_samples rows = {
        const_cast<double *>(weights), job.width, job.width, job.width, false, nullptr};
    int blocks = job.padded / SIDE * (job.padded / COLUMNS);
    auto *halves = static_cast<square *>(job.weights);
    RETURN_IF_FAILED(cudaMemsetAsync(job.has_rests, 0, sizeof *job.has_rests, stream));
    halve<double><<<blocks, THREADS, 0, stream>>>(rows, WEIGHT_GAIN, halves, job.has_rests);
    return cudaGetLastError();
}

cudaError_t launch_halve_samples(half_sums job, device_samples samples, void *halves,
                                 cudaStream_t stream) {
    int rows = int(divide_up(samples.count, HALF_SAMPLES)) * HALF_SAMPLES;
    with_real(samples.narrow, [&](auto stored) {
        halve<decltype(stored)><<<rows / SIDE *(job.padded / COLUMNS), THREADS, 0, stream>>>(
            samples, 1, static_cast<square *>(halves), nullptr);
    });
    return cudaGetLastError();
}
