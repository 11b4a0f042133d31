/* The layouts of the products of warp_product.cuh, which the host prepares. */
#ifndef CUDAICA_CUDA_TENSOR_BANDS_H
#define CUDAICA_CUDA_TENSOR_BANDS_H

#include "cuda/runtime/layout.h"

/* The kernels that fill the GPU with one product give each warp a band of rows and up to
 * MOST_PANELS panels of SQUARE columns. */
enum { SQUARE = 8, BAND = 32, MOST_PANELS = 6 };
enum { BAND_WARPS = 8, BAND_THREADS = 32 * BAND_WARPS, BANDS_AT_ONCE = 2 };
enum { BAND_MOST_COMPONENTS = 384 }; /* past this, cuBLAS is faster */

/* `ranks` thread blocks for each band. */
struct band_grid {
    int bands, ranks;
};

HOST_AND_DEVICE static inline int squares_in(int count) {
    return (count + SQUARE - 1) / SQUARE;
}

/* In double, their right factors are row-major squares in row-major order. A left factor differs in
 * that a pair of values is of one column, and of rows SQUARE apart. */
HOST_AND_DEVICE static inline int right_index(int row, int column, int columns) {
    return (row / SQUARE * columns + column / SQUARE * SQUARE + row % SQUARE) * SQUARE +
           column % SQUARE;
}

static inline int left_index(int row, int column, int columns) {
    return right_index(row / TILE * TILE + column % 2 * SQUARE + row % SQUARE,
                       column / 2 * 2 + row / SQUARE % 2, columns);
}

/* In float, both factors are in row-major "squares" of TILE columns. */
HOST_AND_DEVICE static inline int float_index(int row, int column, int columns) {
    return (row / SQUARE * columns + column / TILE * TILE) * SQUARE + row % SQUARE * TILE +
           column % TILE;
}

/* The wide Infomax kernel has its squares in column-major order, so that those of one step of an
 * inner sum lie together. */
HOST_AND_DEVICE static inline int64_t step_index(int row, int column, int rows, bool narrow) {
    int step = narrow ? 2 * SQUARE : SQUARE;
    return ((int64_t)(column / step) * rows + row) * step + column % step;
}

/* The order of a strip's rows. In it, those that lanes take together lie in different banks of
 * shared memory. */
HOST_AND_DEVICE static inline int strip_row(int row) {
    return (row & ~3) | (row >> 1 & 1) | ((row ^ row >> 2) & 1) << 1;
}

/* In how many parts such a kernel leaves its sums over projected samples. */
HOST_AND_DEVICE static inline int projection_parts(struct band_grid grid) {
    return BANDS_AT_ONCE * grid.ranks;
}

#endif
