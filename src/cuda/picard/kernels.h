/* The launchers of Picard's kernels, and their workspace. */
#ifndef CUDAICA_CUDA_PICARD_KERNELS_H
#define CUDAICA_CUDA_PICARD_KERNELS_H

#include "cuda/tensor/bands.h"

/* Picard's workspace. For cuBLAS, `left` is tanh v above its slope and `right` is v above its
 * square, each samples x padded. For the tensor cores they are tanh v and v, padded x samples, and
 * in squares like the weights or, if narrow, in tiles. */
enum { DENSITY_SAMPLES = 64 }; /* per thread block */
struct density_chunk {
    void *weights, *left, *right;
    void *slopes;         /* narrow tiles; null where they follow from tanh v */
    void *product_parts;  /* 2 x parts x padded x padded: each product is split over the samples */
    double *column_parts; /* rows of padded pairs: the sums of log cosh v and of the slope */
    int samples, padded, parts;
    bool narrow; /* of left, right and the products */
};

BEGIN_C_LINKAGE

/* These store their parts or, with `adds`, add to them. The first takes v for `count` samples and
 * fills in the rest of the chunk. The other two do all the work on the tensor cores, for samples
 * of an even pitch. */
cudaError_t launch_density(struct density_chunk chunk, int count, bool adds, cudaStream_t stream);
cudaError_t launch_density_projection(struct density_chunk chunk, struct band_grid grid,
                                      struct device_samples samples, bool adds,
                                      cudaStream_t stream);
cudaError_t launch_density_products(struct density_chunk chunk, int count, bool adds,
                                    cudaStream_t stream);
cudaError_t tensor_density_prepare(bool *can_run);

END_C_LINKAGE

#endif
