/* The kernels' launchers, and the layouts that they share with the host code. */
#ifndef CUDAICA_KERNELS_H
#define CUDAICA_KERNELS_H

#ifdef __cplusplus
extern "C" {
#endif

#include "infomax_rule.h"

#ifdef __cplusplus
}
#endif

#include <cuda_runtime_api.h>

/* Components and blocks are padded with zeros to a multiple of TILE: it is the tensor cores' tile,
 * and cuBLAS is five times slower on odd shapes. ROW_SKEW more values per sample keep both ways of
 * reading a tile free of shared-memory bank conflicts. */
enum { TILE = 16, ROW_SKEW = 4 };

HOST_AND_DEVICE static inline int64_t divide_up(int64_t count, int64_t part) {
    return (count + part - 1) / part;
}

HOST_AND_DEVICE static inline int64_t whole_tiles(int64_t count) {
    return divide_up(count, TILE) * TILE;
}

/* `count` samples of `width` values, `pitch` values apart. */
struct device_samples {
    double *values;
    int64_t count;
    int width, pitch;
};

/* The scalars of a pass, in device memory so that recorded graphs stay valid. */
struct training_header {
    double rate;
    int64_t blocks; /* done; only the graph engine counts here */
    struct sign_schedule schedule;
    int blown_up;
    int rows_judged, signs_changed; /* zero between estimates */
};

/* A gathered block is padded_block x pitch, one sample per row; a slice of the pool likewise. */
struct device_training {
    struct infomax_plan plan;
    int padded, pitch, padded_block, slice, padded_slice;
    struct training_header *header;
    double *bias, *kurtosis, *signs; /* padded */
    double *weights, *velocity;      /* padded x padded */
    double *pool;                    /* POOL_SLICES slices */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Fails as a launch would if this binary has no code for the current device. */
cudaError_t probe_kernel_image(void);

/* Sums are formed in parts, which launch_add_parts adds in a fixed order. */
enum { COLUMN_PARTS = 256, SIDE_SUM_COUNT = 3 };
int scatter_parts(int width);

cudaError_t launch_widen(const float *narrow, double *wide, int64_t count, cudaStream_t stream);
cudaError_t launch_column_sums(struct device_samples data, double *parts, cudaStream_t stream);
cudaError_t launch_side_sums(struct device_samples data, double *parts, cudaStream_t stream);
cudaError_t launch_centre(struct device_samples data, const double *sums, cudaStream_t stream);
cudaError_t launch_add_scatter(struct device_samples data, double *parts, cudaStream_t stream);
cudaError_t launch_add_parts(const double *parts, int part_count, int64_t length, double *sums,
                             cudaStream_t stream);
cudaError_t launch_transform(struct device_samples data, const double *matrix, int rows,
                             double *transformed, cudaStream_t stream);

cudaError_t launch_draw_shuffle(struct shuffle order, uint64_t seed, uint64_t subsequence,
                                cudaStream_t stream);

/* Copies the samples at blocks * length positions of an order, from `first` on and wrapping, into
 * padded blocks. The padding is left as it is. */
cudaError_t launch_gather(struct device_samples data, struct shuffle order, int64_t first,
                          int length, int blocks, double *gathered, int pitch, cudaStream_t stream);

/* The graph engine's steps between its matrix products. U, Z and A hold one component per row.
 * With `late_signs`, Z is tanh U alone, and the update takes the steps from Z and from U, one
 * above the other, and applies the signs itself. */
cudaError_t launch_score(const struct device_training *training, double *projected, double *scores,
                         bool late_signs, cudaStream_t stream);
cudaError_t launch_update(const struct device_training *training, const double *step,
                          bool late_signs, cudaStream_t stream);
/* Does nothing unless an estimate is due. */
cudaError_t launch_judge_signs(const struct device_training *training, const double *projected,
                               cudaStream_t stream);

enum { FUSED_MOST_COMPONENTS = 128, FUSED_EXCHANGE_BYTES = 384 << 10 };

/* Readies the fused kernel for `padded` components, if this build and device can run it. */
cudaError_t fused_prepare(int padded, bool *can_run);

/* Runs `count` gathered blocks, which follow `done` earlier ones. */
cudaError_t launch_fused(const struct device_training *training, const double *blocks, int count,
                         int64_t done, void *exchange, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
