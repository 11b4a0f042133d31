/* AMICA's kernels for any card. */
#include "cuda/amica/grid_work.cuh"
#include "cuda/runtime/precision.cuh"

namespace {

constexpr int THREADS = 256;

template <class Real> __global__ void count(density_chunk chunk, grid_work work) {
    int at = blockIdx.x * THREADS + threadIdx.x, component = at % chunk.padded;
    if (is_kept(work, at / chunk.padded) && component < work.width)
        count_value(work, component, float(static_cast<const Real *>(chunk.right)[at]));
}

/* A value of zero keeps a sample out of both products. */
template <class Real> __global__ void score(density_chunk chunk, grid_work work) {
    int at = blockIdx.x * THREADS + threadIdx.x, values = chunk.samples * chunk.padded;
    if (at >= values)
        return;
    Real *left = static_cast<Real *>(chunk.left), *right = static_cast<Real *>(chunk.right);
    float value = is_kept(work, at / chunk.padded) ? float(right[at]) : 0;
    derivative_pair pair = look_up(work, at % chunk.padded, value);
    left[at] = pair.score;
    left[values + at] = pair.slope;
    right[at] = value;
    right[values + at] = value * value;
}

/* The sum of the terms is kept as a multiple of the largest so far. */
__device__ double log_density(const log_term *terms, int count, double value) {
    double largest = -INFINITY, total = 0;
    for (const log_term *term = terms; term < terms + count; term++) {
        double size = fabs(term->beta * (value - term->mu));
        double height = term->log_height - exp(term->rho * log(size));
        double ratio = exp(-fabs(height - largest));
        total = height > largest ? total * ratio + 1 : total + ratio;
        largest = fmax(largest, height);
    }
    return largest + log(total);
}

/* A warp takes a sample. */
__global__ void sum_log_densities(device_samples projected, const log_term *terms, int term_count,
                                  double *sums) {
    int sample = (blockIdx.x * THREADS + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (sample >= projected.count)
        return;
    const double *values = static_cast<const double *>(projected.values) + sample * projected.pitch;
    double sum = 0;
    for (int i = lane; i < projected.width; i += 32)
        sum += log_density(terms + i * term_count, term_count, values[i]);
    for (int distance = 1; distance < 32; distance *= 2)
        sum += __shfl_xor_sync(~0U, sum, distance);
    if (lane == 0)
        sums[sample] = sum;
}

} // namespace

cudaError_t launch_grid_work(density_chunk chunk, grid_work work, cudaStream_t stream) {
    unsigned blocks = unsigned(divide_up(int64_t(chunk.samples) * chunk.padded, THREADS));
    with_real(chunk.narrow, [&](auto real) {
        auto kernel = work.counts ? count<decltype(real)> : score<decltype(real)>;
        kernel<<<blocks, THREADS, 0, stream>>>(chunk, work);
    });
    return cudaGetLastError();
}

cudaError_t launch_log_densities(device_samples projected, const log_term *terms, int term_count,
                                 double *sums, cudaStream_t stream) {
    unsigned blocks = unsigned(divide_up(projected.count, THREADS / 32));
    sum_log_densities<<<blocks, THREADS, 0, stream>>>(projected, terms, term_count, sums);
    return cudaGetLastError();
}
