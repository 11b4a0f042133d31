/* AMICA's projection on the tensor cores of sm_90 and later, which counts or looks up each value
 * while it is in a register. */
#include "cuda/amica/grid_work.cuh"
#include "cuda/runtime/precision.cuh"

#if __CUDA_ARCH__ >= 900
#include "cuda/tensor/projection.cuh"
#include "cuda/tensor/split_product.cuh"
#endif

namespace {

#if __CUDA_ARCH__ >= 900
__device__ void count_tile(const grid_work &work, int down, int panel, const product_tile &tile) {
#pragma unroll
    for (int k = 0; k < 4; k++) {
        int component = down * TILE + product_tile::row(k);
        if (is_kept(work, panel * SQUARE + product_tile::column(k)) && component < work.width)
            count_value(work, component, float(tile.values[k]));
    }
}

/* A value of zero keeps a sample out of both products. */
__device__ void score_tile(const density_chunk &chunk, const grid_work &work, int down, int panel,
                           const product_tile &tile) {
    float v[4];
    derivative_pair d[4];
#pragma unroll
    for (int k = 0; k < 4; k++) {
        v[k] = is_kept(work, panel * SQUARE + product_tile::column(k)) ? float(tile.values[k]) : 0;
        d[k] = look_up(work, down * TILE + product_tile::row(k), v[k]);
    }
    auto place = [&](void *matrix) -> narrow_tile & {
        return narrow_tile_at(matrix, chunk.samples, down, panel);
    };
    place(chunk.left) = {d[0].score, d[1].score, d[2].score, d[3].score};
    place(chunk.slopes) = {d[0].slope, d[1].slope, d[2].slope, d[3].slope};
    place(chunk.right) = {v[0], v[1], v[2], v[3]};
}
#endif

/* A warp takes a band, and MOST_PANELS panels of samples. */
template <class Real, bool COUNTS>
__global__ void __launch_bounds__(BAND_THREADS, 1)
    project(density_chunk chunk, band_grid grid, const GRID_CONSTANT device_samples samples,
            grid_work work) {
#if __CUDA_ARCH__ >= 900
    projection_task task{grid};
    int first_panel = task.share * MOST_PANELS;
    if (first_panel * SQUARE >= work.samples)
        return;
    band_product<MOST_PANELS> product;
    product.add(view_squares(chunk.weights, chunk.padded).from(task.band * BAND_SQUARES),
                sample_view<Real>{samples, first_panel * SQUARE}, {0, squares_in(samples.width)});
/* Unrolled, this overflows the instruction cache; the second tile moves down instead. */
#pragma unroll 1
    for (int down = task.band * BAND_TILES; down < (task.band + 1) * BAND_TILES; down++) {
#pragma unroll
        for (int panel = 0; panel < MOST_PANELS; panel++) {
            if constexpr (COUNTS)
                count_tile(work, down, first_panel + panel, product.tiles[0][panel]);
            else
                score_tile(chunk, work, down, first_panel + panel, product.tiles[0][panel]);
            product.tiles[0][panel] = product.tiles[1][panel];
        }
    }
#endif
}

} // namespace

cudaError_t launch_grid_projection(density_chunk chunk, band_grid grid, device_samples samples,
                                   grid_work work, cudaStream_t stream) {
    with_real(samples.narrow, [&](auto real) {
        auto kernel = work.counts ? project<decltype(real), true> : project<decltype(real), false>;
        kernel<<<grid.bands * grid.ranks, BAND_THREADS, 0, stream>>>(chunk, grid, samples, work);
    });
    return cudaGetLastError();
}
