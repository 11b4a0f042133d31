/* Picard's rough sums on the float16 tensor cores: the launchers, and their workspace.
 *
 * Every factor is stored in squares of 16 x 16 halves, with each lane's eight values together, as
 * the tensor cores take them. The squares of a matrix are in row-major order. Components and
 * samples are padded with zeros, which add nothing to any sum. */
#ifndef CUDAICA_CUDA_PICARD_HALF_KERNELS_H
#define CUDAICA_CUDA_PICARD_HALF_KERNELS_H

#include "cuda/runtime/limits.h"

enum {
    HALF_LEAST_CODE = 75,
    HALF_BYTES = 2,
    HALF_BITS = 11,
    HALF_COMPONENTS = 64, /* they are padded to a multiple of this, */
    HALF_SAMPLES = 256,   /* and the samples of this */
    HALF_ROW_SUMS = 3,    /* for each component: of log cosh v, tanh^2 v and v tanh v */
};

struct half_sums {
    int width, padded;
    void *weights;        /* each row of squares is followed by one of what its halves leave */
    int *has_rests;       /* whether they leave anything */
    bool may_thin;        /* if not, whether the Hessian may come from a part of the samples */
    void *tanhs, *values; /* of a chunk; its squares have a row for each component */
    int ranks, parts;     /* into which the projection and the products split a chunk */
    int projection_form, product_form;
    double *row_parts;    /* HALF_ROW_SUMS x padded for each of half_row_parts */
    float *product_parts; /* 2 x padded x padded for each part */
    double *sums;         /* two matrices, width x width, then log cosh v and the slope */
};

/* A warp of the projection takes this many samples at a time, and has its own sums. */
enum { HALF_WARP_SAMPLES = 64 };

HOST_AND_DEVICE static inline int half_row_parts(int ranks) {
    return ranks * (HALF_SAMPLES / HALF_WARP_SAMPLES);
}

BEGIN_C_LINKAGE

/* These choose the forms, the ranks and the parts. They leave 0 if the card cannot run them. */
cudaError_t half_projection_prepare(struct half_sums *job, struct card_limits limits);
cudaError_t half_products_prepare(struct half_sums *job, struct card_limits limits);

/* `weights` is width x width. */
cudaError_t launch_halve_weights(struct half_sums job, const double *weights, cudaStream_t stream);
cudaError_t launch_halve_samples(struct half_sums job, struct device_samples samples, void *halves,
                                 cudaStream_t stream);

/* These two store their parts or, with `adds`, add to them. `count` is a padded one. */
cudaError_t launch_half_projection(struct half_sums job, const void *halves, int count, bool adds,
                                   cudaStream_t stream);
cudaError_t launch_half_products(struct half_sums job, int count, bool adds, cudaStream_t stream);

cudaError_t launch_half_totals(struct half_sums job, int64_t samples, cudaStream_t stream);

END_C_LINKAGE

#endif
