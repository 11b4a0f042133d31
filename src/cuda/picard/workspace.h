/* Picard's way through the samples, a chunk at a time, which AMICA takes too. */
#ifndef CUDAICA_CUDA_PICARD_WORKSPACE_H
#define CUDAICA_CUDA_PICARD_WORKSPACE_H

#include "cuda/runtime/blas.h"

struct density {
    bool in_bands;
    struct cublas cublas;
    struct density_chunk chunk;
    int column_part_count;
    int *column_places; /* of the weights, from the place of their row's first */
    void *packed; /* a chunk of the samples, for those that our kernels cannot read in place */
    double *sums;
    double *host_weights; /* room for those that come from the algebra */
    double *mirror; /* pinned copy of `sums`: two padded matrices, then a padded row of pairs */
};

/* Leaves the trainer without a fused_density if that kernel cannot serve. */
enum status fused_density_plan(struct gpu_trainer *gpu);
enum status fused_density_begin(struct gpu_trainer *gpu, const double *weights);

enum status rough_density_end(struct gpu_trainer *gpu, struct density_sums *sums);
void rough_density_stop(struct gpu_trainer *gpu);

/* Gives the trainer a struct density, unless it has one. */
enum status density_plan_chunks(struct gpu_trainer *gpu);

enum status density_send_weights(struct gpu_trainer *gpu, const double *weights);

/* The first readies a chunk of samples for a projection in bands. The second projects
 * it to the chunk's `right`. */
enum status density_reach(struct gpu_trainer *gpu, struct device_samples *samples);
enum status density_project_on_cublas(struct gpu_trainer *gpu, struct device_samples samples);

/* Stores or adds both products of the chunk's factors, of which `count` samples are real. */
enum status density_add_products(struct gpu_trainer *gpu, struct density_chunk chunk, int count,
                                 bool adds);

/* Waits for the stream, and gives the two width x width sums. */
enum status density_fetch_products(struct gpu_trainer *gpu, struct density_chunk chunk,
                                   double *first, double *second);

#endif
