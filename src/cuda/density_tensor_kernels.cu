/* Picard's sums on the tensor cores of sm_90 and later. One kernel projects a chunk and forms tanh,
 * the loss and the slopes; the other forms the gradient's and the Hessian's products together. */
#include "kernels.h"
#include "precision.cuh"

#if __CUDA_ARCH__ >= 900
#include "projection.cuh"
#include "tanh.cuh"
#endif

namespace {

#if __CUDA_ARCH__ >= 900
/* A warp's samples, where they lie. Past their edges it repeats values, which meet zero weights or
 * are masked. */
template <class Real> struct sample_view {
    using pair = std::conditional_t<std::is_same_v<Real, float>, float2, double2>;
    const device_samples &samples;
    int first;

    __device__ pair at(int panel, int step) const {
        int row = min(first + panel * SQUARE + lane_g(), int(samples.count) - 1);
        int column = min(step * SQUARE / 2 + lane_t(), (samples.width - 1) / 2);
        return (static_cast<const pair *>(samples.values) + row * (samples.pitch / 2))[column];
    }
};

/* One row's share of the loss and the slopes. log cosh v = |v| - log(1 + |tanh v|), so it
 * multiplies the arguments and takes one logarithm. */
struct density_terms {
    double sizes = 0, factors = 1, squares = 0;

    __device__ void add(double v, double y) {
        sizes += fabs(v);
        factors = fma(factors, fabs(y), factors);
        squares = fma(y, y, squares);
    }
    __device__ double2 sums(int samples) const {
        return {sizes - log(factors), samples - squares};
    }
};
#endif

/* A warp takes a band, and MOST_PANELS panels of samples. */
template <class Real>
__global__ void __launch_bounds__(BAND_THREADS, 1)
    project(density_chunk chunk, band_grid grid, const __grid_constant__ device_samples samples,
            bool adds) {
#if __CUDA_ARCH__ >= 900
    projection_task task{grid};
    int first_panel = task.share * MOST_PANELS, present = int(samples.count) - first_panel * SQUARE;
    if (present > 0) {
        sample_view<Real> view{samples, first_panel * SQUARE};
        band_product<MOST_PANELS> product;
        product.add(view_squares(chunk.weights, chunk.padded).from(task.band * BAND_SQUARES), view,
                    {0, squares_in(samples.width)});
#pragma unroll 1 /* unrolled, it overflows the instruction cache; the second tile moves down       \
                    instead */
        for (int tile = 0; tile < BAND_TILES; tile++) {
            density_terms terms[2];
            int counted = 0;
#pragma unroll
            for (int panel = 0; panel < MOST_PANELS; panel++) {
                product_tile v = product.tiles[0][panel], y;
                product.tiles[0][panel] = product.tiles[1][panel];
#pragma unroll
                for (int k = 0; k < 4; k++) {
                    bool is_real = panel * SQUARE + product_tile::column(k) < present;
                    v.values[k] = is_real ? v.values[k] : 0;
                    y.values[k] = quick_tanh(v.values[k]);
                    terms[k / 2].add(v.values[k], y.values[k]);
                    counted += is_real && k < 2;
                }
                int down = task.band * BAND_TILES + tile;
                view_squares(chunk.left, chunk.samples).store_left(down, first_panel + panel, y);
                view_squares(chunk.right, chunk.samples).store_right(down, first_panel + panel, v);
            }
            task.add(2 * tile, terms[0].sums(counted));
            task.add(2 * tile + 1, terms[1].sums(counted));
        }
    }
    task.leave_sums(reinterpret_cast<double2 *>(chunk.column_parts), adds);
#endif
}

/* A warp takes BAND x BAND of both products, over one part of the samples. */
__global__ void __launch_bounds__(BAND_THREADS, 1)
    sum_products(density_chunk chunk, int count, bool adds) {
#if __CUDA_ARCH__ >= 900
    int bands = chunk.padded / BAND, task = blockIdx.x * BAND_WARPS + warp_number();
    int down = task / bands % bands, across = task % bands, part = task / bands / bands;
    if (part >= chunk.parts)
        return;
    band_product<BAND_SQUARES> products[2];
    auto for_each_tile = [&](auto visit) {
#pragma unroll
        for (int k = 0; k < 2 * BAND_TILES * BAND_SQUARES; k++) {
            int which = k % 2, tile = k / 2 % BAND_TILES, panel = k / 2 / BAND_TILES;
            int first_row = ((which * chunk.parts + part) * bands + down) * BAND;
            visit(view_rows(static_cast<double *>(chunk.product_parts) + first_row * chunk.padded +
                                across * BAND,
                            chunk.padded),
                  tile, panel, products[which].tiles[tile][panel]);
        }
    };
    if (adds)
        for_each_tile([](square_view sums, int tile, int panel, product_tile &sum) {
            sum = sums.load_right(tile, panel);
        });
    for_each_step<BAND_SQUARES>(
        view_squares(chunk.left, chunk.samples).from(down * BAND_SQUARES),
        view_squares(chunk.right, chunk.samples).from(across * BAND_SQUARES),
        span{0, squares_in(count)}.part(part, chunk.parts), [&](step_factors<BAND_SQUARES> step) {
            products[0].add(step);
#pragma unroll
            for (int k = 0; k < BAND_SQUARES; k++) {
                double2 y = step.left[k], v = step.right[k];
                step.left[k] = {fma(-y.x, y.x, 1.0), fma(-y.y, y.y, 1.0)};
                step.right[k] = {v.x * v.x, v.y * v.y};
            }
            products[1].add(step);
        });
    for_each_tile([](square_view sums, int tile, int panel, product_tile &sum) {
        sums.store_right(tile, panel, sum);
    });
#endif
}

} // namespace

cudaError_t tensor_density_prepare(bool *can_run) {
    cudaFuncAttributes kernel;
    cudaError_t error = cudaFuncGetAttributes(&kernel, sum_products);
    *can_run = error == cudaSuccess && kernel.ptxVersion >= 90;
    return error;
}

cudaError_t launch_tensor_density(density_chunk chunk, band_grid grid, device_samples samples,
                                  bool adds, cudaStream_t stream) {
    with_real(samples.narrow, [&](auto real) {
        project<decltype(real)>
            <<<grid.bands * grid.ranks, BAND_THREADS, 0, stream>>>(chunk, grid, samples, adds);
    });
    unsigned blocks = unsigned(divide_up(grid.bands * grid.bands * chunk.parts, BAND_WARPS));
    sum_products<<<blocks, BAND_THREADS, 0, stream>>>(chunk, int(samples.count), adds);
    return cudaGetLastError();
}
