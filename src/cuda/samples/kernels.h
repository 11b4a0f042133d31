/* The launchers of the kernels that work on all samples. */
#ifndef CUDAICA_CUDA_SAMPLES_KERNELS_H
#define CUDAICA_CUDA_SAMPLES_KERNELS_H

#include "cuda/runtime/layout.h"

/* Some samples that lie together in device memory. */
struct sample_chunk {
    struct device_samples stored;
    const double *offsets; /* to be subtracted; may be null */
};

/* As struct score_rule, for u = sample + bias. */
struct device_score {
    const double *bias, *signs;
    bool extended;
};

/* A group of time courses, as the keys of core/distribution.h. */
struct device_time_courses {
    int count, samples;
    uint32_t *keys, *spare_keys; /* count x samples */
    const double *scales;        /* one over each unit */
    double gain;
    struct distribution_figures *figures;
};

BEGIN_C_LINKAGE

/* Copies `from.count` samples of `from.width` values, less the offsets unless those are null. */
cudaError_t launch_convert(struct device_samples from, struct device_samples to,
                           const double *offsets, cudaStream_t stream);

/* Sums are added to parts, which launch_add_parts adds up in a fixed order. */
enum { COLUMN_PARTS = 64, SIDE_SUM_COUNT = 3, SCATTER_SIDE = 64 };
int scatter_parts_for(int width, int thread_blocks);

static inline int scatter_parts(int width) {
    return scatter_parts_for(width, 256);
}

cudaError_t launch_add_columns(struct sample_chunk chunk, double *parts, cudaStream_t stream);
cudaError_t launch_add_sides(struct sample_chunk chunk, double *parts, cudaStream_t stream);
/* Only the upper triangle is complete. */
cudaError_t launch_add_scatter(struct sample_chunk chunk, int part_count, double *parts,
                               cudaStream_t stream);
cudaError_t launch_add_score_products(struct sample_chunk chunk, struct device_score score,
                                      int part_count, double *parts, cudaStream_t stream);
cudaError_t launch_add_parts(const void *parts, bool narrow, int part_count, int64_t length,
                             double *sums, cudaStream_t stream);

/* Multiplies each sample by `to.width` rows of the matrix, and with `rounds` rounds to float. Only
 * narrow samples can have a narrow product, which is then formed in float. */
cudaError_t launch_transform(struct sample_chunk chunk, const double *matrix,
                             struct device_samples to, bool rounds, cudaStream_t stream);

/* Each column of the chunk goes into a time course, from its sample `first` on. */
cudaError_t launch_make_keys(struct sample_chunk chunk, struct device_time_courses time_courses,
                             int64_t first, cudaStream_t stream);
cudaError_t launch_describe(struct device_time_courses time_courses, cudaStream_t stream);

END_C_LINKAGE

#endif
