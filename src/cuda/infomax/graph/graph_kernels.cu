/* The graph engine's steps between its matrix products. */
#include "cuda/infomax/score_rule.cuh"
#include "cuda/runtime/precision.cuh"

namespace {

constexpr int THREADS = 256;

template <class Real> __device__ Real warp_sum(Real value) {
    for (int distance = 16; distance; distance /= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

/* The sum over the thread block, in thread 0. `scratch` has a place for each warp. */
template <class Real> __device__ Real block_sum(Real value, Real *scratch) {
    value = warp_sum(value);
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
    const score_rule<Real> rule(training.plan);
    double bias = training.bias[row], rate = training.header->rate;
    Real shift = Real(bias), sign = late_signs ? 1 : Real(training.signs[row]), tanh_sum = 0;
    projected += int64_t(row) * training.padded_block;
    scores += int64_t(row) * training.padded_block;
    for (int t = threadIdx.x; t < training.plan.block; t += THREADS) {
        Real u = projected[t] + shift, y = rule.tanh_of(u);
        projected[t] = u;
        scores[t] = late_signs ? y : rule.score(u, y, sign);
        tanh_sum += y;
    }
    tanh_sum = block_sum(tanh_sum, scratch);
    if (threadIdx.x == 0 && training.plan.learns_bias)
        training.bias[row] = bias - bias_pace(&training.plan) * rate * tanh_sum;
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

__device__ bool estimate_is_due(const device_training &training) {
    return training.header->schedule.due == training.header->blocks;
}

template <class Real>
__global__ void __launch_bounds__(THREADS)
    sum_projected(device_training training, const Real *projected, double2 *parts) {
    __shared__ Real scratch[2][THREADS / 32];
    if (!estimate_is_due(training))
        return;
    Real squares = 0, fourths = 0;
#pragma unroll 12
    for (int t = threadIdx.x; t < training.slice; t += THREADS) {
        Real a = projected[blockIdx.x * training.padded_slice + t], square = a * a;
        squares += square;
        fourths += square * square;
    }
    squares = block_sum(squares, scratch[0]);
    fourths = block_sum(fourths, scratch[1]);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = {squares, fourths};
}

/* A warp judges one component; the last thread block to finish moves the schedule on. Everything
 * is loaded before it is known to be needed, as the next update waits for this. */
__global__ void __launch_bounds__(THREADS)
    judge_signs(device_training training, const double2 *parts, int part_count) {
    training_header *header = training.header;
    int row = (blockIdx.x * THREADS + threadIdx.x) / 32, lane = threadIdx.x % 32;
    bool is_due = estimate_is_due(training), changed = false;
    double kurtosis = training.kurtosis[row], sign = training.signs[row], squares = 0, fourths = 0;
#pragma unroll 4
    for (int part = lane; part < part_count; part += 32) {
        squares += parts[row * part_count + part].x;
        fourths += parts[row * part_count + part].y;
    }
    if (!is_due)
        return;
    kurtosis = smoothed_kurtosis(kurtosis, warp_sum(squares), warp_sum(fourths), training.slice);
    if (lane == 0 && row < training.plan.components) {
        training.kurtosis[row] = kurtosis;
        training.signs[row] = sign_of_kurtosis(kurtosis);
        changed = sign_of_kurtosis(kurtosis) != sign;
    }
    changed = __syncthreads_or(changed);
    if (threadIdx.x != 0)
        return;
    constexpr unsigned CHANGED = 1 << 16; /* thread blocks are counted below it, changes above */
    unsigned vote = changed ? CHANGED + 1 : 1, votes = atomicAdd(&header->votes, vote) + vote;
    if (votes % CHANGED == gridDim.x) {
        sign_schedule_advance(&header->schedule, votes >= CHANGED);
        header->votes = 0;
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

cudaError_t launch_sum_projected(const device_training *training, const void *projected,
                                 void *parts, cudaStream_t stream) {
    with_real(training->narrow, [&](auto real) {
        sum_projected<<<training->padded, THREADS, 0, stream>>>(
            *training, static_cast<const decltype(real) *>(projected),
            static_cast<double2 *>(parts));
    });
    return cudaGetLastError();
}

cudaError_t launch_judge_signs(const device_training *training, const void *parts, int part_count,
                               cudaStream_t stream) {
    judge_signs<<<training->padded * 32 / THREADS, THREADS, 0, stream>>>(
        *training, static_cast<const double2 *>(parts), part_count);
    return cudaGetLastError();
}
