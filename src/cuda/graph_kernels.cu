/* The graph engine's steps between its matrix products. */
#include "kernels.h"
#include "precision.cuh"
#include "tanh.cuh"

namespace {

constexpr int THREADS = 256, JUDGE_THREADS = 512;

/* The sum over the thread block, in thread 0. `scratch` has a place for each warp. */
template <class Real> __device__ Real block_sum(Real value, Real *scratch) {
    for (int distance = 16; distance; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    if (threadIdx.x % 32 == 0)
        scratch[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0)
        for (unsigned warp = 1; warp < blockDim.x / 32; warp++)
            value += scratch[warp];
    return value;
}

/* A thread block takes one component: it adds the bias to U, forms Z and updates the bias. */
template <class Real>
__global__ void __launch_bounds__(THREADS)
    score(device_training training, Real *projected, Real *scores, bool late_signs) {
    __shared__ Real scratch[THREADS / 32];
    int row = blockIdx.x;
    bool extended = training.plan.extended != 0, signed_here = extended && !late_signs;
    double bias = training.bias[row], rate = training.header->rate;
    Real shift = Real(bias), sign = signed_here ? Real(training.signs[row]) : 1, tanh_sum = 0;
    projected += int64_t(row) * training.padded_block;
    scores += int64_t(row) * training.padded_block;
    for (int t = threadIdx.x; t < training.plan.block; t += THREADS) {
        Real u = projected[t] + shift, y = quick_tanh(extended ? u : u / 2);
        projected[t] = u;
        scores[t] = signed_here ? sign * y + u : y;
        tanh_sum += y;
    }
    tanh_sum = block_sum(tanh_sum, scratch);
    if (threadIdx.x == 0 && training.plan.learns_bias)
        training.bias[row] = bias - (extended ? 2 : 1) * rate * tanh_sum;
}

template <class Real>
__global__ void __launch_bounds__(THREADS)
    update(device_training training, const Real *steps, bool late_signs) {
    int k = blockIdx.x * THREADS + threadIdx.x;
    double weight = training.weights[k], step = steps[k];
    if (late_signs)
        step = training.signs[k / training.padded] * step + steps[k + gridDim.x * THREADS];
    double change = training.header->rate * (double(training.plan.block) * weight - step);
    if (training.velocity)
        training.velocity[k] = change += training.plan.momentum * training.velocity[k];
    training.weights[k] = weight += change;
    if (training.narrow)
        static_cast<float *>(training.working_weights)[k] = float(weight);
    if (!weight_is_sound(weight))
        training.header->blown_up = 1;
    if (k == 0)
        training.header->blocks++;
}

/* A thread block judges one component; the last to finish moves the schedule on. */
template <class Real>
__global__ void __launch_bounds__(JUDGE_THREADS)
    judge_signs(device_training training, const Real *projected) {
    __shared__ Real scratch[2][JUDGE_THREADS / 32];
    training_header *header = training.header;
    if (header->schedule.due != header->blocks)
        return;
    int row = blockIdx.x;
    Real squares = 0, fourths = 0;
#pragma unroll 12
    for (int t = threadIdx.x; t < training.slice; t += JUDGE_THREADS) {
        Real a = projected[row * training.padded_slice + t], square = a * a;
        squares += square;
        fourths += square * square;
    }
    squares = block_sum(squares, scratch[0]);
    fourths = block_sum(fourths, scratch[1]);
    if (threadIdx.x != 0)
        return;
    double kurtosis = smoothed_kurtosis(training.kurtosis[row], squares, fourths, training.slice);
    if (sign_of_kurtosis(kurtosis) != training.signs[row])
        atomicOr(&header->signs_changed, 1);
    training.kurtosis[row] = kurtosis;
    training.signs[row] = sign_of_kurtosis(kurtosis);
    __threadfence();
    if (atomicAdd(&header->rows_judged, 1) + 1 == int(gridDim.x)) {
        __threadfence();
        sign_schedule_advance(&header->schedule, atomicExch(&header->signs_changed, 0));
        header->rows_judged = 0;
    }
}

} // namespace

cudaError_t launch_score(const device_training *training, void *projected, void *scores,
                         bool late_signs, cudaStream_t stream) {
    with_real(training->narrow, [&](auto real) {
        using Real = decltype(real);
        score<<<unsigned(training->plan.components), THREADS, 0, stream>>>(
            *training, static_cast<Real *>(projected), static_cast<Real *>(scores), late_signs);
    });
    return cudaGetLastError();
}

cudaError_t launch_update(const device_training *training, const void *step, bool late_signs,
                          cudaStream_t stream) {
    static_assert(TILE * TILE % THREADS == 0, "every thread has a weight");
    with_real(training->narrow, [&](auto real) {
        update<<<training->padded * training->padded / THREADS, THREADS, 0, stream>>>(
            *training, static_cast<const decltype(real) *>(step), late_signs);
    });
    return cudaGetLastError();
}

cudaError_t launch_judge_signs(const device_training *training, const void *projected,
                               cudaStream_t stream) {
    with_real(training->narrow, [&](auto real) {
        judge_signs<<<unsigned(training->plan.components), JUDGE_THREADS, 0, stream>>>(
            *training, static_cast<const decltype(real) *>(projected));
    });
    return cudaGetLastError();
}
