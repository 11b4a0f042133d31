/* The screening's sums, as core/screen/sums.c makes them on the host. A thread block has one span.
 * A warp reads 32 channels of a sample, and the warps share the samples. */
#include "cuda/runtime/precision.cuh"
#include "cuda/samples/store_kernels.h"

#include <math.h>

namespace {

constexpr int WARPS = 9; /* a thread for each sample of a window, and for the one before */
static_assert(32 * WARPS > LONGEST_WINDOW && PROBES == 32);

/* One channel of a span. Lanes past the last channel read that again. */
template <class Stored> struct column {
    const Stored *values;
    int64_t pitch;

    __device__ column(const device_samples &rows, const sample_span &span, int channel)
        : values(static_cast<const Stored *>(rows.values) + span.first * rows.pitch +
                 min(channel, rows.width - 1)),
          pitch(rows.pitch) {}

    __device__ Stored operator[](int t) const {
        return values[t * pitch];
    }
};

/* Combines the warps' values for each lane, in their order. Every warp gets the result. */
template <class Value, class Combine> __device__ Value over_warps(Value value, Combine combine) {
    __shared__ Value of_warps[WARPS][32];
    __syncthreads();
    of_warps[threadIdx.y][threadIdx.x] = value;
    __syncthreads();
    value = of_warps[0][threadIdx.x];
    for (int warp = 1; warp < WARPS; warp++)
        value = combine(value, of_warps[warp][threadIdx.x]);
    return value;
}

template <class Value> __device__ Value sum_over_warps(Value value) {
    return over_warps(value, [](Value a, Value b) { return a + b; });
}

template <class Stored>
__global__ void sum_channels(device_spans spans, channel_sums *sums, unsigned long long *all_bits) {
    const sample_span span = spans.spans[blockIdx.x];
    int channel = blockIdx.y * 32 + threadIdx.x, repeats = 0, finite = 0;
    column<Stored> x(spans.rows, span, channel);
    double level = NAN, sum = 0, squares = 0;
    for (int t = 0; t < span.count && !isfinite(level); t++)
        level = x[t];
    int first = span.count * threadIdx.y / WARPS, end = span.count * (threadIdx.y + 1) / WARPS;
    Stored least = INFINITY, most = -INFINITY, before = first > 0 ? x[first - 1] : NAN;
    unsigned long long bits = 0;
#pragma unroll 8
    for (int t = first; t < end; t++) {
        Stored value = x[t];
        bool counts = isfinite(value);
        double difference = counts ? value - level : 0;
        sum += difference;
        squares += difference * difference;
        finite += counts;
        repeats += counts && value == before;
        least = counts && value < least ? value : least;
        most = counts && value > most ? value : most;
        bits |= __double_as_longlong(value);
        before = value;
    }
    finite = sum_over_warps(finite);
    double count = max(finite, 1), mean = sum_over_warps(sum) / count;
    channel_sums own = {over_warps(least, [](Stored a, Stored b) { return b < a ? b : a; }),
                        over_warps(most, [](Stored a, Stored b) { return b > a ? b : a; }),
                        finite ? level + mean : 0,
                        sum_over_warps(squares) / count - mean * mean,
                        sum_over_warps(repeats),
                        span.count - finite};
    bits = over_warps(bits, [](auto a, auto b) { return a | b; });
    if (threadIdx.y > 0 || channel >= spans.rows.width)
        return;
    sums[int64_t(blockIdx.x) * spans.rows.width + channel] = own;
    if (bits & ~*all_bits)
        atomicOr(all_bits, bits);
}

/* While the channels are gone through, two marks have the opposite sense. */
constexpr int MOVED = MARK_HELD, VARIED = MARK_UNIFORM;

/* Row 0 is the sample before the window, and its own begin at row 1. */
struct window_room {
    float rows[LONGEST_WINDOW + 1][PROBES + 1]; /* 32 scaled channels at a time, and then y */
    alignas(16) float probes[32][PROBES];
    float energies[LONGEST_WINDOW + 1], jumps[LONGEST_WINDOW + 1], direction[PROBES];
    uint8_t marks[LONGEST_WINDOW + 1];
    int stuck, top;
    window_sums sums;
};

/* The first watched channel, if there are two or more; else -1. */
__device__ int find_reference(const double *scale, int width) {
    int first = 0, second;
    while (first < width && !scale[first])
        first++;
    for (second = first + 1; second < width && !scale[second];)
        second++;
    return second < width ? first : -1;
}

/* Marks and scales this lane's channel. */
template <class Stored>
__device__ void scale_channels(const device_samples &rows, const sample_span &span,
                               const yardstick &yardstick, int channel, int reference,
                               window_room &room) {
    column<Stored> x(rows, span, channel), other(rows, span, max(reference, 0));
    int own = min(channel, rows.width - 1), changes = 0;
    double scale = channel < rows.width ? yardstick.scale[own] : 0, sum = 0;
    double least = yardstick.least[own], most = yardstick.most[own];
#pragma unroll 4
    for (int t = threadIdx.y; t < span.count; t += WARPS) {
        sum += x[t];
        changes += t > 0 && x[t] != x[0];
    }
    double mean = sum_over_warps(sum) * (1 / double(span.count));
    if (sum_over_warps(changes) == 0 && scale && threadIdx.y == 0)
        atomicMin(&room.stuck, channel);
    int earliest = span.continues ? -1 : 0;
#pragma unroll 2
    for (int row = threadIdx.y; row <= span.count; row += WARPS) {
        int t = max(row - 1, earliest);
        Stored value = x[t], before = x[max(t - 1, earliest)];
        double scaled = (value - mean) * scale;
        room.rows[row][threadIdx.x] =
            isfinite(scaled) ? fminf(fmaxf(float(scaled), -FARTHEST_VALUE), FARTHEST_VALUE) : 0;
        int mark = !isfinite(value)                  ? MARK_NOT_FINITE | MOVED
                   : value != before                 ? MOVED
                   : value == least || value == most ? MARK_REPEATS | MARK_AT_LIMIT
                                                     : MARK_REPEATS;
        mark = scale ? mark | (channel != reference && value != other[t] ? VARIED : 0) : 0;
#pragma unroll
        for (int distance = 1; distance < 32; distance *= 2)
            mark |= __shfl_xor_sync(~0U, mark, distance);
        if (threadIdx.x == 0)
            room.marks[row] |= mark;
    }
}

__device__ float dot(const float *a, const float *b) {
    float sum = 0;
#pragma unroll
    for (int p = 0; p < PROBES; p++)
        sum += a[p] * b[p];
    return sum;
}

/* For one thread. Finds the row with the most, and returns the mean. */
__device__ float weigh_energies(window_room &room, int count) {
    float sum = 0, most = room.energies[1];
    int top = 1;
    for (int row = 1; row <= count; row++) {
        float energy = room.energies[row];
        sum += energy;
        top = energy > most ? row : top;
        most = energy > most ? energy : most;
    }
    room.top = top;
    return sum / float(count);
}

/* For one thread. */
__device__ void find_peak_and_jump(window_room &room, int count) {
    window_sums sums = {{weigh_energies(room, count)}};
    sums.peak = room.energies[room.top];
    sums.peak_at = sums.from = sums.to = room.top - 1;
    for (int t = 0; t < count; t++) {
        if (room.energies[t + 1] >= sums.peak / 16) {
            sums.from = t < sums.from ? t : sums.from;
            sums.to = t > sums.to ? t : sums.to;
        }
        sums.jump_at = room.jumps[t + 1] > sums.jump ? t : sums.jump_at;
        sums.jump = fmaxf(room.jumps[t + 1], sums.jump);
    }
    sums.stuck = room.stuck < INT16_MAX ? room.stuck : -1;
    room.sums = sums;
}

__device__ void measure_window(float (&y)[PROBES], int row, int count, float quiet,
                               window_room &room) {
    bool is_own = row >= 1 && row <= count;
    if (row <= count)
#pragma unroll
        for (int p = 0; p < PROBES; p++)
            room.rows[row][p] = y[p];
    __syncthreads();
    if (is_own) {
        float step[PROBES];
#pragma unroll
        for (int p = 0; p < PROBES; p++)
            step[p] = y[p] - room.rows[row - 1][p];
        room.jumps[row] = dot(step, step);
        room.energies[row] = dot(y, y);
    }
    __syncthreads();
    if (row == 0)
        find_peak_and_jump(room, count);
    for (int peeled = 1; peeled <= PEELED_DIRECTIONS; peeled++) {
        __syncthreads();
        float most = room.energies[room.top];
        bool peels = room.sums.left[0] > quiet && most != 0;
        if (peels && row == room.top)
#pragma unroll
            for (int p = 0; p < PROBES; p++)
                room.direction[p] = y[p] / sqrtf(most);
        __syncthreads();
        if (peels && is_own) {
            float along = dot(y, room.direction);
#pragma unroll
            for (int p = 0; p < PROBES; p++)
                y[p] -= along * room.direction[p];
            room.energies[row] = dot(y, y);
        }
        __syncthreads();
        if (row == 0)
            room.sums.left[peeled] =
                peels ? weigh_energies(room, count) : room.sums.left[peeled - 1];
    }
}

template <class Stored>
__global__ void __launch_bounds__(32 * WARPS, 2)
    sum_windows(device_spans spans, yardstick yardstick, float quiet, window_sums *sums,
                const int64_t *places, uint8_t *marks) {
    __shared__ window_room room;
    const sample_span span = spans.spans[blockIdx.x];
    const int width = spans.rows.width, row = threadIdx.y * 32 + threadIdx.x;
    const int reference = find_reference(yardstick.scale, width);
    float y[PROBES] = {};
    if (row <= span.count)
        room.marks[row] = 0;
    if (row == 0)
        room.stuck = INT16_MAX;
    for (int first = 0; first < width; first += 32) {
        scale_channels<Stored>(spans.rows, span, yardstick, first + threadIdx.x, reference, room);
        for (int i = threadIdx.y; i < 32; i += WARPS)
            room.probes[i][threadIdx.x] =
                first + i < width ? yardstick.probes[(first + i) * PROBES + threadIdx.x] : 0;
        __syncthreads();
        if (row <= span.count)
#pragma unroll 4
            for (int i = 0; i < 32; i++)
#pragma unroll
                for (int p = 0; p < PROBES; p++)
                    y[p] += room.rows[row][i] * room.probes[i][p];
    }
    __syncthreads();
    if (row >= 1 && row <= span.count) {
        int mark = room.marks[row] ^ (MOVED | VARIED);
        mark &= row > 1 || span.continues ? ~0 : MARK_NOT_FINITE | MARK_UNIFORM;
        marks[places[blockIdx.x] + row - 1] = reference < 0 ? mark & ~MARK_UNIFORM : mark;
    }
    measure_window(y, row, span.count, quiet, room);
    if (row == 0)
        sums[blockIdx.x] = room.sums;
}

template <class Stored>
__global__ void find_box_means(device_spans spans, int box, const int64_t *places, double *boxes) {
    const sample_span span = spans.spans[blockIdx.x];
    int channel = blockIdx.y * 32 + threadIdx.x, count = span.count / box;
    column<Stored> x(spans.rows, span, channel);
    double all = 0;
    for (int t = threadIdx.y; t < count * box; t += WARPS)
        all += x[t];
    all = sum_over_warps(all);
    for (int k = threadIdx.y; k < count && channel < spans.rows.width; k += WARPS) {
        double sum = 0;
        for (int t = k * box; t < (k + 1) * box; t++)
            sum += x[t];
        double value = (sum - all / count) / box;
        boxes[(places[blockIdx.x] + k) * spans.rows.width + channel] = isfinite(value) ? value : 0;
    }
}

dim3 by_channels(const device_spans &spans) {
    return dim3(spans.count, unsigned(divide_up(spans.rows.width, 32)));
}

} // namespace

cudaError_t launch_channel_sums(device_spans spans, channel_sums *sums, unsigned long long *bits,
                                cudaStream_t stream) {
    with_real(spans.rows.narrow, [&](auto stored) {
        sum_channels<decltype(stored)>
            <<<by_channels(spans), dim3(32, WARPS), 0, stream>>>(spans, sums, bits);
    });
    return cudaGetLastError();
}

cudaError_t launch_window_sums(device_spans spans, yardstick yardstick, float quiet,
                               window_sums *sums, const int64_t *places, uint8_t *marks,
                               cudaStream_t stream) {
    with_real(spans.rows.narrow, [&](auto stored) {
        sum_windows<decltype(stored)><<<spans.count, dim3(32, WARPS), 0, stream>>>(
            spans, yardstick, quiet, sums, places, marks);
    });
    return cudaGetLastError();
}

cudaError_t launch_box_means(device_spans spans, int box, const int64_t *places, double *boxes,
                             cudaStream_t stream) {
    with_real(spans.rows.narrow, [&](auto stored) {
        find_box_means<decltype(stored)>
            <<<by_channels(spans), dim3(32, WARPS), 0, stream>>>(spans, box, places, boxes);
    });
    return cudaGetLastError();
}
