/* Small float32 products for the graph engine. cuBLAS gives them to a few thread blocks, which go
 * through the whole inner sum in turn; here each tile has a block, whose threads split that sum. */
#include "cuda/infomax/kernels.h"

namespace {

constexpr int QUAD = 4, SPAN = TILE / QUAD, SLICES = 16, THREADS = SPAN * SPAN * SLICES;

/* QUAD x QUAD values of a row-major matrix. */
struct patch {
    alignas(float4) float values[QUAD][QUAD];

    __device__ void load(device_matrix matrix, int row, int column) {
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            *reinterpret_cast<float4 *>(values[k]) = *reinterpret_cast<const float4 *>(
                static_cast<const float *>(matrix.values) + (row + k) * matrix.pitch + column);
    }
};

template <bool TRANSPOSED>
__global__ void __launch_bounds__(THREADS)
    small_product(float *product, device_matrix left, device_matrix right, int inner) {
    __shared__ float parts[TILE * TILE][SLICES + 1];
    int slice = threadIdx.x % SLICES, down = threadIdx.x / SLICES / SPAN * QUAD;
    int across = threadIdx.x / SLICES % SPAN * QUAD;
    int row = blockIdx.y * TILE + down, column = blockIdx.x * TILE + across;
    patch sums{};
#pragma unroll 4
    for (int first = slice * QUAD; first < inner; first += SLICES * QUAD) {
        patch a, b;
        a.load(left, row, first);
        b.load(right, TRANSPOSED ? column : first, TRANSPOSED ? first : column);
#pragma unroll
        for (int term = 0; term < QUAD * QUAD * QUAD; term++) {
            int k = term / QUAD / QUAD, i = term / QUAD % QUAD, j = term % QUAD;
            sums.values[i][j] += a.values[i][k] * (TRANSPOSED ? b.values[j][k] : b.values[k][j]);
        }
    }
#pragma unroll
    for (int k = 0; k < QUAD * QUAD; k++)
        parts[(down + k / QUAD) * TILE + across + k % QUAD][slice] =
            sums.values[k / QUAD][k % QUAD];
    __syncthreads();

    static_assert(THREADS == TILE * TILE, "each thread adds up one value");
    float sum = 0;
#pragma unroll
    for (int from = 0; from < SLICES; from++)
        sum += parts[threadIdx.x][from];
    product[((blockIdx.y * TILE + threadIdx.x / TILE) * gridDim.x + blockIdx.x) * TILE +
            threadIdx.x % TILE] = sum;
}

} // namespace

cudaError_t launch_small_product(void *product, device_matrix left, device_matrix right,
                                 bool transposed, int rows, int inner, int columns,
                                 cudaStream_t stream) {
    auto *kernel = transposed ? small_product<true> : small_product<false>;
    kernel<<<dim3(columns / TILE, rows / TILE), THREADS, 0, stream>>>(static_cast<float *>(product),
                                                                      left, right, inner);
    return cudaGetLastError();
}
