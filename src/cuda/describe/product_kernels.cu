/* Unmixing, the windows' Fourier transforms and the network's layers are all products of floats, in
 * which only the left factor's rows are found differently. Loading cuBLAS for them would take
 * longer than they do. */
#include "cuda/describe/kernels.h"
#include "cuda/runtime/launch.cuh"

namespace {

/* A thread block forms a tile of the product, and each thread 8 x 4 of its sums. */
constexpr int ROWS = 128, COLUMNS = 64, INNER = 16, THREADS = 256;
constexpr int SIDE = 16, OWN_ROWS = ROWS / SIDE, OWN_COLUMNS = COLUMNS / SIDE;
constexpr int64_t MOST_ROWS = 1 << 20; /* to a launch, which a display's watchdog allows */

struct Right {
    const float *values; /* inner x columns */
    int inner, columns;
};

/* Neighbouring threads have neighbouring rows, four each in both halves of the tile. */
__device__ int own_row(int i) {
    return i / 4 * (ROWS / 2) + threadIdx.x % SIDE * 4 + i % 4;
}

__device__ int own_column(int j) {
    return threadIdx.x / SIDE * OWN_COLUMNS + j;
}

/* `locate(row)` gives whatever `read(located, k)` needs to fetch that row's values. The next slice
 * is read while this one is multiplied. */
template <class Locate, class Read>
__device__ void multiply(int64_t rows, Locate locate, Read read, Right right,
                         float (&sums)[OWN_ROWS][OWN_COLUMNS]) {
    __shared__ __align__(16) float lefts[INNER][ROWS + 4], rights[INNER][COLUMNS];
    const int along = threadIdx.x % INNER, across = threadIdx.x / INNER;
    const int right_column = threadIdx.x % COLUMNS, right_row = threadIdx.x / COLUMNS;
    const int column = min(int(blockIdx.y) * COLUMNS + right_column, right.columns - 1);
    decltype(locate(0)) located[OWN_ROWS];
    float next_lefts[OWN_ROWS], next_rights[OWN_COLUMNS];
#pragma unroll
    for (int i = 0; i < OWN_ROWS; i++) {
        const int64_t row = int64_t(blockIdx.x) * ROWS + across + SIDE * i;
        located[i] = locate(row < rows ? row : rows - 1);
#pragma unroll
        for (int j = 0; j < OWN_COLUMNS; j++)
            sums[i][j] = 0;
    }
    auto read_slice = [&](int first) {
#pragma unroll
        for (int i = 0; i < OWN_ROWS; i++)
            next_lefts[i] = first + along < right.inner ? read(located[i], first + along) : 0;
#pragma unroll
        for (int j = 0; j < OWN_COLUMNS; j++) {
            const int k = first + right_row + THREADS / COLUMNS * j;
            next_rights[j] = k < right.inner ? right.values[k * right.columns + column] : 0;
        }
    };
    read_slice(0);
    for (int first = 0; first < right.inner; first += INNER) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < OWN_ROWS; i++)
            lefts[along][across + SIDE * i] = next_lefts[i];
#pragma unroll
        for (int j = 0; j < OWN_COLUMNS; j++)
            rights[right_row + THREADS / COLUMNS * j][right_column] = next_rights[j];
        __syncthreads();
        read_slice(first + INNER);
#pragma unroll
        for (int k = 0; k < INNER; k++) {
            const float4 low = *reinterpret_cast<float4 *>(&lefts[k][own_row(0)]);
            const float4 high = *reinterpret_cast<float4 *>(&lefts[k][own_row(4)]);
            const float4 four = *reinterpret_cast<float4 *>(&rights[k][own_column(0)]);
            const float a[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
            const float b[] = {four.x, four.y, four.z, four.w};
#pragma unroll
            for (int i = 0; i < OWN_ROWS; i++)
#pragma unroll
                for (int j = 0; j < OWN_COLUMNS; j++)
                    sums[i][j] += a[i] * b[j];
        }
    }
}

/* Calls `store(row, column, i, j)` for each of this thread's sums that lies within the product. */
template <class Store> __device__ void for_each_sum(int64_t rows, int columns, Store store) {
#pragma unroll
    for (int j = 0; j < OWN_COLUMNS; j++)
#pragma unroll
        for (int i = 0; i < OWN_ROWS; i++) {
            const int64_t row = int64_t(blockIdx.x) * ROWS + own_row(i);
            const int column = blockIdx.y * COLUMNS + own_column(j);
            if (row < rows && column < columns)
                store(row, column, i, j);
        }
}

dim3 grid_of(int64_t rows, int columns, int products = 1) {
    return dim3(divide_up(rows, ROWS), divide_up(columns, COLUMNS), products);
}

template <class Stored>
__global__ void __launch_bounds__(THREADS, 2)
    unmix(device_samples samples, const float *weights, device_signals signals) {
    float sums[OWN_ROWS][OWN_COLUMNS];
    multiply(
        samples.count,
        [&](int64_t row) {
            return static_cast<const Stored *>(samples.values) +
                   stored_row(&samples, row) * samples.pitch;
        },
        [](const Stored *sample, int k) { return float(sample[k]); },
        {weights, samples.width, signals.count}, sums);
    for_each_sum(samples.count, signals.count, [&](int64_t row, int component, int i, int j) {
        signals.values[component * signals.rows + row] = sums[i][j];
    });
}

__global__ void __launch_bounds__(THREADS, 2)
    find_powers(device_signals signals, fourier_plan plan, float *powers) {
    const float *signal = signals.values + blockIdx.z * signals.rows;
    const int64_t windows = plan.windows.count;
    const int last = plan.windows.length - 1, half = folded_length(plan.windows.length);
    powers += blockIdx.z * windows * plan.bins;
    /* The real parts wait in `powers`, as two sets of sums would not fit in the registers. */
    for (int turn = 0; turn < 2; turn++) {
        const float sign = turn == 0 ? 1 : -1;
        float sums[OWN_ROWS][OWN_COLUMNS];
        multiply(
            windows, [&](int64_t w) { return signal + plan.windows.starts[w]; },
            [&](const float *window, int t) { return window[t] + sign * window[last - t]; },
            {turn == 0 ? plan.cosines : plan.sines, half, plan.bins}, sums);
        for_each_sum(windows, plan.bins, [&](int64_t w, int bin, int i, int j) {
            float &power = powers[bin * windows + w];
            power = sums[i][j] * sums[i][j] + (turn == 0 ? 0 : power);
        });
    }
}

/* Where a cell's patch starts, which may be in the padding. */
struct Patch {
    int input;
    short top, left;
};

__global__ void __launch_bounds__(THREADS, 2)
    run_layer(layer shape, const float *weights, float slope, const float *inputs, int count,
              float *outputs) {
    const layer_axis rows = shape.rows, columns = shape.columns;
    const int cells = layer_cells(&shape), patch = layer_patch(&shape);
    const int across = axis_outputs(columns);
    float sums[OWN_ROWS][OWN_COLUMNS];
    multiply(
        count * cells,
        [&](int cell) {
            return Patch{cell / cells * int(layer_inputs(&shape)),
                         short(cell % cells / across * rows.stride - rows.padding),
                         short(cell % across * columns.stride - columns.padding)};
        },
        [&](Patch from, int k) {
            const int tap = k / shape.planes;
            const int row = from.top + tap / columns.kernel;
            const int column = from.left + tap % columns.kernel;
            const bool is_inside =
                row >= 0 && row < rows.size && column >= 0 && column < columns.size;
            const int at = (row * columns.size + column) * shape.planes + k % shape.planes;
            return is_inside ? inputs[from.input + at] : 0.0F;
        },
        {weights, patch, shape.outputs}, sums);
    for_each_sum(count * cells, shape.outputs, [&](int64_t cell, int plane, int i, int j) {
        const float value = sums[i][j] + weights[patch * shape.outputs + plane];
        outputs[cell * shape.outputs + plane] = fmaxf(value, slope * value);
    });
}

} // namespace

cudaError_t launch_unmix(device_samples samples, const float *weights, device_signals signals,
                         cudaStream_t stream) {
    for (int64_t first = 0; first < samples.count; first += MOST_ROWS) {
        const device_samples some = samples_from(samples, first, MOST_ROWS);
        const auto kernel = samples.narrow ? unmix<float> : unmix<double>;
        kernel<<<grid_of(some.count, signals.count), THREADS, 0, stream>>>(
            some, weights, {signals.values + first, signals.rows, signals.count});
        RETURN_IF_FAILED(cudaGetLastError());
    }
    return cudaSuccess;
}

cudaError_t launch_powers(device_signals signals, fourier_plan plan, float *powers,
                          cudaStream_t stream) {
    find_powers<<<grid_of(plan.windows.count, plan.bins, signals.count), THREADS, 0, stream>>>(
        signals, plan, powers);
    return cudaGetLastError();
}

cudaError_t launch_layer(layer shape, const float *weights, float slope, const float *inputs,
                         int count, float *outputs, cudaStream_t stream) {
    run_layer<<<grid_of(int64_t(count) * layer_cells(&shape), shape.outputs), THREADS, 0, stream>>>(
        shape, weights, slope, inputs, count, outputs);
    return cudaGetLastError();
}
