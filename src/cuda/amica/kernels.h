/* The launchers of AMICA's kernels. They work in Picard's chunks. */
#ifndef CUDAICA_CUDA_AMICA_KERNELS_H
#define CUDAICA_CUDA_AMICA_KERNELS_H

#include "cuda/picard/kernels.h"
#include "solvers/amica/grid.h"

/* What is done with each projected value: it is counted, or else looked up. Both arrays have
 * GRID_NODES entries for each padded component. */
struct grid_work {
    unsigned long long *counts; /* null to look up */
    const struct derivative_pair *tables;
    const bool *rejected; /* for each sample of the chunk; may be null */
    int samples, width;   /* without the padding */
};

BEGIN_C_LINKAGE

/* Takes the values from `chunk.right`. Looking up fills in the rest of the chunk as
 * launch_density does, with the score for tanh. */
cudaError_t launch_grid_work(struct density_chunk chunk, struct grid_work work,
                             cudaStream_t stream);

/* Projects the samples on the tensor cores. Looking up leaves narrow tiles of the scores, the
 * values and the slopes. */
cudaError_t launch_grid_projection(struct density_chunk chunk, struct band_grid grid,
                                   struct device_samples samples, struct grid_work work,
                                   cudaStream_t stream);

/* For each sample of projected doubles, the sum of its components' ln p. */
cudaError_t launch_log_densities(struct device_samples projected, const struct log_term *terms,
                                 int term_count, double *sums, cudaStream_t stream);

END_C_LINKAGE

#endif
