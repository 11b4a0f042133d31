/* Kernels that go over the data once: widening, centring, sums and linear maps. */
#include "kernels.h"

namespace {

constexpr int THREADS = 256;

__device__ int64_t thread_number() {
    return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__global__ void widen(const float *narrow, double *wide, int64_t count) {
    if (int64_t k = thread_number(); k < count)
        wide[k] = narrow[k];
}

__global__ void add_parts(const double *parts, int part_count, int64_t length, double *sums) {
    int64_t k = thread_number();
    if (k >= length)
        return;
    double sum = 0;
    for (int part = 0; part < part_count; part++)
        sum += parts[part * length + k];
    sums[k] = sum;
}

/* In the column kernels, a warp spans 32 columns and a block takes every COLUMN_PARTS-th set of
 * COLUMN_ROWS samples. */
constexpr int COLUMN_ROWS = 16;

template <class Visit> __device__ void for_column(const device_samples &data, Visit visit) {
    int column = blockIdx.y * 32 + threadIdx.x;
    if (column >= data.width)
        return;
#pragma unroll 4
    for (int64_t t = blockIdx.x * COLUMN_ROWS + threadIdx.y; t < data.count;
         t += COLUMN_PARTS * COLUMN_ROWS)
        visit(data.values[t * data.pitch + column], column);
}

template <int COUNT>
__device__ void store_part(const double (&sums)[COUNT], int width, double *parts) {
    __shared__ double rows[COLUMN_ROWS][COUNT][32];
    for (int k = 0; k < COUNT; k++)
        rows[threadIdx.y][k][threadIdx.x] = sums[k];
    __syncthreads();
    int column = blockIdx.y * 32 + threadIdx.x;
    if (threadIdx.y >= COUNT || column >= width)
        return;
    double sum = 0;
    for (int row = 0; row < COLUMN_ROWS; row++)
        sum += rows[row][threadIdx.y][threadIdx.x];
    parts[(blockIdx.x * width + column) * COUNT + threadIdx.y] = sum;
}

__global__ void column_sums(device_samples data, double *parts) {
    double sums[1] = {};
    for_column(data, [&](double value, int) { sums[0] += value; });
    store_part(sums, data.width, parts);
}

__global__ void side_sums(device_samples data, double *parts) {
    double sums[SIDE_SUM_COUNT] = {};
    for_column(data, [&](double value, int) {
        sums[0] += value < 0 ? 0 : value * value;
        sums[1] += value < 0 ? value * value : 0;
        sums[2] += value < 0;
    });
    store_part(sums, data.width, parts);
}

__global__ void centre(device_samples data, const double *sums) {
    int column = min(int(blockIdx.y * 32 + threadIdx.x), data.width - 1);
    double mean = sums[column] / double(data.count);
    for_column(data, [&](double &value, int) { value -= mean; });
}

dim3 column_grid(const device_samples &data) {
    return dim3(COLUMN_PARTS, unsigned(divide_up(data.width, 32)));
}

/* These few products are our own so that the fused engine never has to load cuBLAS. */
constexpr int SIDE = 64, DEPTH = 16, CELLS = 4, SPAN = SIDE / CELLS;

/* Element (i, k) is at i * pitch + k if ALONG_K, else at k * pitch + i. */
template <bool ALONG_K> struct factor {
    const double *values;
    int rows, pitch;

    __device__ void stage(double (*tile)[SIDE + 1], int first_row, int first_k, int end_k) const {
        for (int e = threadIdx.x; e < SIDE * DEPTH; e += THREADS) {
            int i = ALONG_K ? e / DEPTH : e % SIDE, k = ALONG_K ? e % DEPTH : e / SIDE;
            int row = first_row + i, depth = first_k + k;
            bool inside = row < rows && depth < end_k;
            tile[k][i] = inside ? values[ALONG_K ? row * pitch + depth : depth * pitch + row] : 0;
        }
    }
};

/* Calls store(i, j, the sum over k of a(i, k) * b(j, k)) for this block's square of the product. */
template <bool ALONG_K, class Store>
__device__ void multiply(factor<ALONG_K> a, factor<ALONG_K> b, int first_k, int end_k,
                         Store store) {
    __shared__ double left[DEPTH][SIDE + 1], right[DEPTH][SIDE + 1];
    int first_i = blockIdx.x * SIDE, first_j = blockIdx.y * SIDE;
    int i = threadIdx.x / SPAN, j = threadIdx.x % SPAN;
    double sums[CELLS][CELLS] = {};
    for (; first_k < end_k; first_k += DEPTH) {
        __syncthreads();
        a.stage(left, first_i, first_k, end_k);
        b.stage(right, first_j, first_k, end_k);
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < DEPTH; k++)
#pragma unroll
            for (int cell = 0; cell < CELLS * CELLS; cell++)
                sums[cell / CELLS][cell % CELLS] +=
                    left[k][i + cell / CELLS * SPAN] * right[k][j + cell % CELLS * SPAN];
    }
#pragma unroll
    for (int cell = 0; cell < CELLS * CELLS; cell++) {
        int row = first_i + i + cell / CELLS * SPAN, column = first_j + j + cell % CELLS * SPAN;
        if (row < a.rows && column < b.rows)
            store(row, column, sums[cell / CELLS][cell % CELLS]);
    }
}

__global__ void __launch_bounds__(THREADS) add_scatter(device_samples data, double *parts) {
    factor<false> x{data.values, data.width, data.pitch};
    int share = int(divide_up(data.count, gridDim.z)), first = blockIdx.z * share;
    double *part = parts + int64_t(blockIdx.z) * data.width * data.width;
    multiply(x, x, first, min(first + share, int(data.count)),
             [&](int i, int j, double sum) { part[i * data.width + j] += sum; });
}

__global__ void __launch_bounds__(THREADS)
    transform(device_samples data, const double *matrix, int rows, double *transformed) {
    multiply(factor<true>{data.values, int(data.count), data.pitch},
             factor<true>{matrix, rows, data.width}, 0, data.width,
             [&](int t, int i, double sum) { transformed[t * data.pitch + i] = sum; });
}

unsigned squares(int64_t count) {
    return unsigned(divide_up(count, SIDE));
}

unsigned blocks_for(int64_t threads) {
    return unsigned(divide_up(threads, THREADS));
}

} // namespace

cudaError_t probe_kernel_image(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, widen);
}

int scatter_parts(int width) {
    return int(divide_up(256, squares(width) * squares(width)));
}

cudaError_t launch_widen(const float *narrow, double *wide, int64_t count, cudaStream_t stream) {
    widen<<<blocks_for(count), THREADS, 0, stream>>>(narrow, wide, count);
    return cudaGetLastError();
}

cudaError_t launch_column_sums(device_samples data, double *parts, cudaStream_t stream) {
    column_sums<<<column_grid(data), dim3(32, COLUMN_ROWS), 0, stream>>>(data, parts);
    return cudaGetLastError();
}

cudaError_t launch_side_sums(device_samples data, double *parts, cudaStream_t stream) {
    side_sums<<<column_grid(data), dim3(32, COLUMN_ROWS), 0, stream>>>(data, parts);
    return cudaGetLastError();
}

cudaError_t launch_centre(device_samples data, const double *sums, cudaStream_t stream) {
    centre<<<column_grid(data), dim3(32, COLUMN_ROWS), 0, stream>>>(data, sums);
    return cudaGetLastError();
}

cudaError_t launch_add_scatter(device_samples data, double *parts, cudaStream_t stream) {
    dim3 grid(squares(data.width), squares(data.width), scatter_parts(data.width));
    add_scatter<<<grid, THREADS, 0, stream>>>(data, parts);
    return cudaGetLastError();
}

cudaError_t launch_add_parts(const double *parts, int part_count, int64_t length, double *sums,
                             cudaStream_t stream) {
    add_parts<<<blocks_for(length), THREADS, 0, stream>>>(parts, part_count, length, sums);
    return cudaGetLastError();
}

cudaError_t launch_transform(device_samples data, const double *matrix, int rows,
                             double *transformed, cudaStream_t stream) {
    dim3 grid(squares(data.count), squares(rows));
    transform<<<grid, THREADS, 0, stream>>>(data, matrix, rows, transformed);
    return cudaGetLastError();
}
