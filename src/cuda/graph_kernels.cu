/* The graph engine's steps between its matrix products. */
#include "kernels.h"
#include "tanh.cuh"

namespace {

constexpr int THREADS = 256, JUDGE_THREADS = 512;

/* The sum over the thread block, in thread 0. `scratch` has a place for each warp. */
__device__ double block_sum(double value, double *scratch) {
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
__global__ void __launch_bounds__(THREADS)
    score(device_training training, double *projected, double *scores, bool late_signs) {
    __shared__ double scratch[THREADS / 32];
    int row = blockIdx.x;
    bool extended = training.plan.extended != 0;
    bool signed_here = extended && !late_signs;
    double bias = training.bias[row], sign = signed_here ? training.signs[row] : 1;
    double rate = training.header->rate;
    double tanh_sum = 0;
    projected += int64_t(row) * training.padded_block;
    scores += int64_t(row) * training.padded_block;
    for (int t = threadIdx.x; t < training.plan.block; t += THREADS) {
        double u = projected[t] + bias, y = quick_tanh(extended ? u : 0.5 * u);
        projected[t] = u;
        scores[t] = signed_here ? sign * y + u : y;
        tanh_sum += y;
    }
    tanh_sum = block_sum(tanh_sum, scratch);
    if (threadIdx.x == 0 && training.plan.learns_bias)
        training.bias[row] = bias - (extended ? 2 : 1) * rate * tanh_sum;
}

__global__ void __launch_bounds__(THREADS)
    update(device_training training, const double *steps, bool late_signs) {
    int k = blockIdx.x * THREADS + threadIdx.x;
    double weight = training.weights[k], step = steps[k];
    if (late_signs)
        step = training.signs[k / training.padded] * step + steps[k + gridDim.x * THREADS];
    double change = training.header->rate * (double(training.plan.block) * weight - step);
    if (training.velocity)
        training.velocity[k] = change += training.plan.momentum * training.velocity[k];
    training.weights[k] = weight += change;
    if (!weight_is_sound(weight))
        training.header->blown_up = 1;
    if (k == 0)
        training.header->blocks++;
}

/* A thread block judges one component; the last to finish moves the schedule on. */
__global__ void __launch_bounds__(JUDGE_THREADS)
    judge_signs(device_training training, const double *projected) {
    __shared__ double scratch[2][JUDGE_THREADS / 32];
    training_header *header = training.header;
    if (header->schedule.due != header->blocks)
        return;
    int row = blockIdx.x;
    double squares = 0, fourths = 0;
#pragma unroll 12
    for (int t = threadIdx.x; t < training.slice; t += JUDGE_THREADS) {
        double a = projected[row * training.padded_slice + t], square = a * a;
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

cudaError_t launch_score(const device_training *training, double *projected, double *scores,
                         bool late_signs, cudaStream_t stream) {
    score<<<unsigned(training->plan.components), THREADS, 0, stream>>>(*training, projected, scores,
                                                                       late_signs);
    return cudaGetLastError();
}

cudaError_t launch_update(const device_training *training, const double *step, bool late_signs,
                          cudaStream_t stream) {
    static_assert(TILE * TILE % THREADS == 0, "every thread has a weight");
    update<<<training->padded * training->padded / THREADS, THREADS, 0, stream>>>(*training, step,
                                                                                  late_signs);
    return cudaGetLastError();
}

cudaError_t launch_judge_signs(const device_training *training, const double *projected,
                               cudaStream_t stream) {
    judge_signs<<<unsigned(training->plan.components), JUDGE_THREADS, 0, stream>>>(*training,
                                                                                   projected);
    return cudaGetLastError();
}
