/* Sorts time courses and describes them, as core/distribution.c does on the host. Each time course
 * has one thread block, so no block waits for another. */
#include "core/distribution.h"
#include "cuda/samples/reading.cuh"
#include "cuda/tensor/tanh.cuh"

namespace {

constexpr int THREADS = 1024, WARPS = THREADS / 32;
constexpr int DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS, KEYS_PER_THREAD = 8;
constexpr int ROUND_KEYS = THREADS * KEYS_PER_THREAD;

constexpr int TURNING_ROWS = 8;

/* Turns a square of 32 samples of 32 time courses, so that it is both read and written along rows.
 */
template <class Stored>
__global__ void make_keys(sample_chunk chunk, const double *scales, uint32_t *keys, int samples) {
    __shared__ uint32_t square[32][33];
    int first_t = blockIdx.x * 32, first_k = blockIdx.y * 32, x = threadIdx.x;
    int held_t = int(chunk.stored.count) - first_t, held_k = chunk.stored.width - first_k;
    int k = first_k + min(x, held_k - 1);
    double offset = offset_of(chunk, k), scale = scales[k];
#pragma unroll
    for (int y = threadIdx.y, round = 0; round < 32 / TURNING_ROWS; round++, y += TURNING_ROWS) {
        int t = first_t + min(y, held_t - 1);
        square[y][x] = distribution_key(
            scale * (values_of<Stored>(chunk)[t * chunk.stored.pitch + k] - offset));
    }
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += TURNING_ROWS)
        if (x < held_t && y < held_k)
            keys[int64_t(first_k + y) * samples + first_t + x] = square[x][y];
}

__device__ unsigned digit_of(uint32_t key, int shift) {
    return (key >> shift) % DIGIT_VALUES;
}

__device__ unsigned lanes_with_digit(unsigned digit) {
    unsigned lanes = ~0U;
#pragma unroll
    for (int bit = 0; bit < DIGIT_BITS; bit++) {
        bool is_set = digit >> bit & 1;
        unsigned set = __ballot_sync(~0U, is_set);
        lanes &= is_set ? set : ~set;
    }
    return lanes;
}

/* In the next two, thread d speaks for digit d, and the others get nonsense. */
__device__ int sum_over_lower_digits(int count) {
    __shared__ int of_warps[WARPS];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, sum = count;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        int lower = __shfl_up_sync(~0U, sum, distance);
        sum += lane >= distance ? lower : 0;
    }
    if (lane == 31)
        of_warps[warp] = sum;
    __syncthreads();
#pragma unroll
    for (int other = 0; other < DIGIT_VALUES / 32; other++)
        sum += other < warp ? of_warps[other] : 0;
    return sum - count;
}

__device__ int count_digit(const uint32_t *keys, int count, int shift) {
    __shared__ int counts[DIGIT_VALUES];
    if (threadIdx.x < DIGIT_VALUES)
        counts[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 8
    for (int t = threadIdx.x; t < count; t += THREADS)
        atomicAdd(&counts[digit_of(keys[t], shift)], 1);
    __syncthreads();
    return counts[threadIdx.x % DIGIT_VALUES];
}

/* A warp's stretch of keys, each with its place among those of the stretch that have its digit. */
struct ranked_keys {
    uint32_t keys[KEYS_PER_THREAD];
    int places[KEYS_PER_THREAD];

    /* Keys past the end are the greatest, so they stay last. `counts` gets those of each digit. */
    __device__ ranked_keys(const uint32_t *stretch, int count, int shift, int *counts) {
        int lane = threadIdx.x % 32;
#pragma unroll
        for (int k = 0; k < KEYS_PER_THREAD; k++)
            keys[k] = 32 * k + lane < count ? stretch[32 * k + lane] : ~0U;
#pragma unroll
        for (int digit = 0; digit < DIGIT_VALUES; digit += 32)
            counts[digit + lane] = 0;
#pragma unroll
        for (int k = 0; k < KEYS_PER_THREAD; k++) {
            unsigned digit = digit_of(keys[k], shift), alike = lanes_with_digit(digit);
            __syncwarp();
            places[k] = counts[digit] + __popc(alike & ((1U << lane) - 1));
            __syncwarp();
            if (alike >> lane == 1)
                counts[digit] = places[k] + 1;
        }
    }
};

/* One pass of a radix sort. Each round's keys are first put in order in shared memory, so that
 * those of one digit leave together. */
__global__ void __launch_bounds__(THREADS)
    sort_by_digit(const uint32_t *__restrict__ from, uint32_t *__restrict__ to, int count,
                  int shift) {
    __shared__ union {
        int of_warps[WARPS][DIGIT_VALUES]; /* a warp's keys of a digit, then the earlier warps' */
        uint32_t ordered[ROUND_KEYS];
    } room;
    __shared__ int starts[DIGIT_VALUES], moves[DIGIT_VALUES]; /* in `ordered`, and on to `to` */
    from += int64_t(blockIdx.x) * count;
    to += int64_t(blockIdx.x) * count;
    int warp = threadIdx.x / 32, digit = threadIdx.x;
    int next_place = sum_over_lower_digits(count_digit(from, count, shift));
    for (int round = 0; round < count; round += ROUND_KEYS) {
        int first = round + warp * 32 * KEYS_PER_THREAD, with_digit = 0;
        ranked_keys own(from + first, count - first, shift, room.of_warps[warp]);
        __syncthreads();
        if (digit < DIGIT_VALUES)
#pragma unroll 8
            for (auto &of_warp : room.of_warps) {
                int earlier = with_digit;
                with_digit += of_warp[digit];
                of_warp[digit] = earlier;
            }
        int start = sum_over_lower_digits(with_digit);
        if (digit < DIGIT_VALUES) {
            starts[digit] = start;
            moves[digit] = next_place - start;
            next_place += with_digit;
        }
#pragma unroll
        for (int k = 0; k < KEYS_PER_THREAD; k++)
            own.places[k] += room.of_warps[warp][digit_of(own.keys[k], shift)];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < KEYS_PER_THREAD; k++)
            room.ordered[starts[digit_of(own.keys[k], shift)] + own.places[k]] = own.keys[k];
        __syncthreads();
#pragma unroll 4
        for (int at = threadIdx.x; at < min(ROUND_KEYS, count - round); at += THREADS)
            to[moves[digit_of(room.ordered[at], shift)] + at] = room.ordered[at];
        __syncthreads();
    }
}

__device__ double sum_over_warp(double value) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
        value += __shfl_xor_sync(~0U, value, distance);
    return value;
}

__device__ double sum_over_block(double value) {
    __shared__ double of_warps[WARPS];
    value = sum_over_warp(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    return sum_over_warp(of_warps[threadIdx.x % 32]);
}

struct sorted_values {
    const uint32_t *keys;
    int count;

    __device__ double value(int64_t t) const {
        return distribution_value(keys[t]);
    }

    /* How many places on from `t` hold its key, itself included; `way` is 1 or -1. */
    __device__ int run_from(int t, int way) const {
        if (t < 0 || t >= count)
            return 0;
        int room = way > 0 ? count - t : t + 1, run = 1, step = 1;
        auto reaches = [&](int length) {
            return length <= room && keys[t + way * (length - 1)] == keys[t];
        };
        for (; reaches(run + step); step *= 2)
            run += step;
        for (step /= 2; step > 0; step /= 2)
            run += reaches(run + step) ? step : 0;
        return run;
    }

    __device__ uint32_t spread_key(int t, int spacing) const {
        int first = t + 1 - run_from(t, -1), end = t + run_from(t, 1);
        int before = run_from(first - 1, -1), after = run_from(end, 1);
        if (distribution_run_towers(end - first, max(before, after), spacing))
            return keys[t];
        return distribution_spread(value(before ? first - 1 : t), value(t), value(after ? end : t),
                                   t - first, end - first);
    }

    __device__ sorted_values unquantised(uint32_t *room) const {
        int ties = 0, spacing = int(distribution_spacing(count));
#pragma unroll 8
        for (int t = 1 + threadIdx.x; t < count; t += THREADS)
            ties += keys[t] == keys[t - 1];
        if (sum_over_block(ties) < count / 2)
            return *this;
        for (int t = threadIdx.x; t < count; t += THREADS)
            room[t] = spread_key(t, spacing);
        __syncthreads();
        return {room, count};
    }

    __device__ double entropy() const {
        int spacing = int(distribution_spacing(count)), gaps = 0;
        double logarithms = 0;
#pragma unroll 4
        for (int t = spacing + threadIdx.x; t < count; t += THREADS) {
            float gap = distribution_value(keys[t]) - distribution_value(keys[t - spacing]);
            logarithms += log2f(gap > 0 ? gap : 1);
            gaps += gap > 0;
        }
        logarithms = sum_over_block(logarithms);
        return logarithms / sum_over_block(gaps) + log2(double(count) / spacing);
    }

    __device__ double kurtosis() const {
        double squares = 0, fourths = 0;
#pragma unroll 8
        for (int t = threadIdx.x; t < count; t += THREADS) {
            double square = value(t) * value(t);
            squares += square;
            fourths += square * square;
        }
        squares = sum_over_block(squares);
        return count * sum_over_block(fourths) / (squares * squares) - 3;
    }

    __device__ double balance(double gain) const {
        int used = min(count, int(BALANCE_QUANTILES));
        double low = -value(count - 1 - count / (2 * used)), high = -value(count / (2 * used));
        for (int step = 0; step < BALANCE_BISECTIONS; step++) {
            double middle = (low + high) / 2, sum = 0;
            for (int q = threadIdx.x; q < used; q += THREADS)
                sum +=
                    quick_tanh(gain * (value((2 * q + 1) * int64_t(count) / (2 * used)) + middle));
            (sum_over_block(sum) > 0 ? high : low) = middle;
        }
        return (low + high) / 2;
    }
};

__global__ void __launch_bounds__(THREADS, 1) describe(device_time_courses time_courses) {
    int64_t start = int64_t(blockIdx.x) * time_courses.samples;
    sorted_values sorted{time_courses.keys + start, time_courses.samples};
    distribution_figures figures;
    figures.kurtosis = sorted.kurtosis();
    figures.balance =
        time_courses.gain ? sorted.balance(time_courses.gain / time_courses.scales[blockIdx.x]) : 0;
    figures.entropy = sorted.unquantised(time_courses.spare_keys + start).entropy();
    if (threadIdx.x == 0)
        time_courses.figures[blockIdx.x] = figures;
}

} // namespace

cudaError_t launch_make_keys(sample_chunk chunk, device_time_courses time_courses, int64_t first,
                             cudaStream_t stream) {
    dim3 grid(unsigned(divide_up(chunk.stored.count, 32)),
              unsigned(divide_up(chunk.stored.width, 32)));
    with_real(chunk.stored.narrow, [&](auto stored) {
        make_keys<decltype(stored)><<<grid, dim3(32, TURNING_ROWS), 0, stream>>>(
            chunk, time_courses.scales, time_courses.keys + first, time_courses.samples);
    });
    return cudaGetLastError();
}

cudaError_t launch_describe(device_time_courses time_courses, cudaStream_t stream) {
    uint32_t *sides[] = {time_courses.keys, time_courses.spare_keys};
    for (int pass = 0; pass < 32 / DIGIT_BITS; pass++)
        sort_by_digit<<<time_courses.count, THREADS, 0, stream>>>(
            sides[pass % 2], sides[1 - pass % 2], time_courses.samples, pass * DIGIT_BITS);
    describe<<<time_courses.count, THREADS, 0, stream>>>(time_courses);
    return cudaGetLastError();
}
