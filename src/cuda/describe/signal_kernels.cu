/* The sums over a signal. A thread block forms each, in a fixed order. */
#include "cuda/describe/kernels.h"

namespace {

constexpr int WARP = 32, THREADS = 256, BEAT_THREADS = 1024;
constexpr int MOST_LAG_PARTS = 16, LOG_SHARED_FFT = 12; /* 4096 points take 48 KB */

/* Every thread gets the result. */
template <class Value, class Combine> __device__ Value block_reduce(Value value, Combine combine) {
    __shared__ Value of_warps[WARP];
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(~0U, value, distance));
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = value;
    __syncthreads();
    value = of_warps[0];
    for (unsigned warp = 1; warp < blockDim.x / WARP; warp++)
        value = combine(value, of_warps[warp]);
    return value;
}

template <class Value> __device__ Value block_sum(Value value) {
    return block_reduce(value, [](Value a, Value b) { return a + b; });
}

__global__ void sum_range_products(device_signals signals, const sample_range *ranges,
                                   const float *references, int reference_count, double *products) {
    const float *signal = signals.values + blockIdx.y * signals.rows;
    const sample_range range = ranges[blockIdx.x];
    products += (int64_t(blockIdx.y) * gridDim.x + blockIdx.x) * (1 + reference_count);
    for (int r = 0; r <= reference_count; r++) {
        const float *other = r == 0 ? signal : references + (r - 1) * signals.rows;
        float sum = 0;
        for (int64_t t = range.first + threadIdx.x; t < range.end; t += THREADS)
            sum += signal[t] * other[t];
        const double total = block_sum(double(sum));
        if (threadIdx.x == 0)
            products[r] = total;
    }
}

__global__ void sum_powers(const float *powers, int64_t length, double *sums_and_squares) {
    double sum = 0, squares = 0;
    for (int64_t i = threadIdx.x; i < length; i += THREADS) {
        const double power = powers[blockIdx.x * length + i];
        sum += power;
        squares += power * power;
    }
    sum = block_sum(sum);
    squares = block_sum(squares);
    if (threadIdx.x == 0) {
        sums_and_squares[2 * blockIdx.x] = sum;
        sums_and_squares[2 * blockIdx.x + 1] = squares;
    }
}

/* Positive floats are ordered as their bits, so the lower middle is found a bit at a time. */
__global__ void find_medians(const float *powers, int length, double *medians) {
    const float *values = powers + int64_t(blockIdx.x) * length;
    unsigned bits = 0;
    for (unsigned bit = 1U << 30; bit > 0; bit /= 2) {
        int from_there = 0;
        for (int i = threadIdx.x; i < length; i += THREADS)
            from_there += values[i] >= __uint_as_float(bits | bit);
        bits |= block_sum(from_there) > length / 2 ? bit : 0;
    }
    const float lower = __uint_as_float(bits);
    float next = INFINITY;
    int above = 0;
    for (int i = threadIdx.x; i < length; i += THREADS)
        if (values[i] > lower) {
            above++;
            next = fminf(next, values[i]);
        }
    above = block_sum(above);
    next = block_reduce(next, [](float a, float b) { return fminf(a, b); });
    if (threadIdx.x == 0)
        medians[blockIdx.x] = 2 * above == length ? (double(lower) + next) / 2 : lower;
}

/* A whole warp searches, 32 rows at a time, and takes those that beat the record in their order. */
__device__ int64_t next_peak(const beat_rule *rule, float level, const float *signal, int64_t t,
                             int64_t end) {
    const int lane = threadIdx.x % WARP;
    int64_t peak = end;
    float height = fabsf(level);
    for (; t < end && t <= peak + rule->refractory; t += WARP) {
        const float value =
            t + lane < end ? copysignf(1, level) * beat_sharpness(signal + t + lane, rule->reach)
                           : 0;
        while (const unsigned higher = __ballot_sync(~0U, value > height)) {
            const int first = __ffs(higher) - 1;
            if (t + first > peak + rule->refractory)
                return peak;
            height = __shfl_sync(~0U, value, first);
            peak = t + first;
        }
    }
    return peak;
}

/* The warps take the ranges in turn. */
__global__ void __launch_bounds__(BEAT_THREADS)
    tally_beats(device_signals signals, sample_ranges ranges, beat_rule rule, beat_tally *tallies) {
    const float *signal = signals.values + blockIdx.x * signals.rows;
    double squares = 0, cubes = 0;
    for (int64_t i = 0; i < ranges.count; i++) {
        const int64_t end = ranges.each[i].end - rule.reach;
        float range_squares = 0, range_cubes = 0;
        for (int64_t t = ranges.each[i].first + rule.reach + threadIdx.x; t < end;
             t += BEAT_THREADS) {
            const float value = beat_sharpness(signal + t, rule.reach);
            range_squares += value * value;
            range_cubes += value * value * value;
        }
        squares += range_squares;
        cubes += range_cubes;
    }
    squares = block_sum(squares);
    const float level = beat_level(squares, block_sum(cubes), signals.rows);
    beat_tally tally = {};
    for (int64_t i = threadIdx.x / WARP; i < ranges.count; i += BEAT_THREADS / WARP)
        beats_tally(&rule, level, signal, ranges.each[i], next_peak, &tally);
    const double once = threadIdx.x % WARP == 0;
    tally = {block_sum(once * tally.steady_seconds), block_sum(once * tally.steady_intervals),
             block_sum(once * tally.judged_seconds)};
    if (threadIdx.x == 0)
        tallies[blockIdx.x] = tally;
}

/* Decimation in frequency, which leaves the result in bit-reversed order. */
__device__ void transform(const lag_plan &plan, float2 *values) {
    const int pairs = 1 << (plan.log_size - 1);
    for (int half = pairs; half > 0; half /= 2) {
        __syncthreads();
        for (int pair = threadIdx.x; pair < pairs; pair += THREADS) {
            const int j = pair & (half - 1), at = 2 * pair - j;
            const float2 low = values[at], high = values[at + half];
            const float2 turn = reinterpret_cast<const float2 *>(plan.twiddles)[half + j];
            const float real = low.x - high.x, imaginary = low.y - high.y;
            values[at] = {low.x + high.x, low.y + high.y};
            values[at + half] = {real * turn.x - imaginary * turn.y,
                                 real * turn.y + imaginary * turn.x};
        }
    }
    __syncthreads();
}

/* As lags_sum of the CPU, with two windows to a transform. */
__global__ void sum_lags(device_signals signals, lag_plan plan, float *scratch, double *parts) {
    extern __shared__ float2 in_shared[];
    const int size = 1 << plan.log_size, block = blockIdx.x * signals.count + blockIdx.y;
    const float *signal = signals.values + blockIdx.y * signals.rows;
    const windows list = plan.windows;
    float2 *values = plan.log_size <= LOG_SHARED_FFT
                         ? in_shared
                         : reinterpret_cast<float2 *>(scratch + int64_t(block) * 3 * size);
    float *powers = reinterpret_cast<float *>(values + size);
    auto reversed = [&](int index) { return __brev(index) >> (32 - plan.log_size); };
    for (int k = threadIdx.x; k < size; k += THREADS)
        powers[k] = 0;
    for (int64_t w = 2 * blockIdx.x; w < list.count; w += 2 * gridDim.x) {
        for (int t = threadIdx.x; t < size; t += THREADS)
            values[t] = {t < list.length ? signal[list.starts[w] + t] : 0,
                         t < list.length && w + 1 < list.count ? signal[list.starts[w + 1] + t]
                                                               : 0};
        transform(plan, values);
        for (int k = threadIdx.x; k < size; k += THREADS)
            powers[k] += values[k].x * values[k].x + values[k].y * values[k].y;
    }
    __syncthreads();
    for (int k = threadIdx.x; k < size; k += THREADS)
        values[reversed(k)] = {powers[k], 0};
    transform(plan, values);
    for (int lag = threadIdx.x; lag < plan.lags; lag += THREADS)
        parts[int64_t(block) * plan.lags + lag] = double(values[reversed(lag)].x) / size;
}

} // namespace

cudaError_t launch_spectrum_sums(const float *powers, int lists, int64_t length,
                                 double *sums_and_squares, cudaStream_t stream) {
    sum_powers<<<lists, THREADS, 0, stream>>>(powers, length, sums_and_squares);
    return cudaGetLastError();
}

cudaError_t launch_medians(const float *powers, int lists, int64_t length, double *medians,
                           cudaStream_t stream) {
    find_medians<<<lists, THREADS, 0, stream>>>(powers, int(length), medians);
    return cudaGetLastError();
}

cudaError_t launch_range_products(device_signals signals, const signal_plan *plan, double *products,
                                  cudaStream_t stream) {
    sum_range_products<<<dim3(plan->ranges.count, signals.count), THREADS, 0, stream>>>(
        signals, plan->ranges.each, plan->references, plan->reference_count, products);
    return cudaGetLastError();
}

cudaError_t launch_beats(device_signals signals, const signal_plan *plan, beat_tally *tallies,
                         cudaStream_t stream) {
    tally_beats<<<signals.count, BEAT_THREADS, 0, stream>>>(signals, plan->beat_ranges,
                                                            plan->beat_rule, tallies);
    return cudaGetLastError();
}

/* Longer transforms have fewer parts, which keeps their scratch memory small. */
lag_layout lag_layout_of(const lag_plan *plan) {
    const int excess = plan->log_size - LOG_SHARED_FFT;
    if (excess <= 0)
        return {MOST_LAG_PARTS, 0};
    return {max(1, MOST_LAG_PARTS >> excess), int64_t(3) << plan->log_size};
}

cudaError_t launch_lags(device_signals signals, lag_plan plan, float *scratch, double *parts,
                        cudaStream_t stream) {
    const lag_layout layout = lag_layout_of(&plan);
    const size_t shared_bytes = layout.scratch_floats ? 0 : 3 * sizeof(float) << plan.log_size;
    sum_lags<<<dim3(layout.parts, signals.count), THREADS, shared_bytes, stream>>>(signals, plan,
                                                                                   scratch, parts);
    return cudaGetLastError();
}
