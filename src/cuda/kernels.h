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

/* Their right factors are row-major squares in row-major order. A left factor differs in that a
 * pair of values is of one column, and of rows SQUARE apart. */
HOST_AND_DEVICE static inline int right_index(int row, int column, int columns) {
    return (row / SQUARE * columns + column / SQUARE * SQUARE + row % SQUARE) * SQUARE +
           column % SQUARE;
}

static inline int left_index(int row, int column, int columns) {
    return right_index(row / TILE * TILE + column % 2 * SQUARE + row % SQUARE,
                       column / 2 * 2 + row / SQUARE % 2, columns);
}

/* In how many parts such a kernel leaves its sums over projected samples. */
HOST_AND_DEVICE static inline int projection_parts(struct band_grid grid) {
    return BANDS_AT_ONCE * grid.ranks;
}

/* "Narrow" values are float, and the others double. */
static inline size_t real_bytes(bool narrow) {
    return narrow ? sizeof(float) : sizeof(double);
}

static inline void *real_at(const void *values, int64_t index, bool narrow) {
    return (char *)values + index * (int64_t)real_bytes(narrow);
}

struct device_matrix {
    const void *values; /* row-major */
    int pitch;
};

/* `count` samples of `width` values, `pitch` values apart. */
struct device_samples {
    void *values;
    int64_t count;
    int width, pitch;
    bool narrow;
};

static inline struct device_samples samples_from(struct device_samples all, int64_t first,
                                                 int64_t most) {
    all.values = real_at(all.values, first * all.pitch, all.narrow);
    all.count = all.count - first < most ? all.count - first : most;
    return all;
}

/* The scalars of a pass, in device memory so that recorded graphs stay valid. */
struct training_header {
    double rate;
    int64_t blocks; /* done; only the graph engine counts here */
    struct sign_schedule schedule;
    int blown_up;
    unsigned votes; /* of the thread blocks that judge signs; zero between estimates */
};

/* A gathered block is padded_block x pitch, one sample per row; a slice of the pool likewise. */
struct device_training {
    struct infomax_plan plan;
    int padded, pitch, padded_block, slice, padded_slice;
    bool narrow; /* the blocks, the pool and the products; never the state */
    struct training_header *header;
    double *bias, *kurtosis, *signs; /* padded */
    double *weights, *velocity;      /* padded x padded */
    void *working_weights;           /* W as the products take it: `weights` itself unless narrow */
    void *pool;                      /* POOL_SLICES slices */
};

/* The slice of the pool that an estimate after this block takes. */
HOST_AND_DEVICE static inline int64_t pool_offset(const struct device_training *training,
                                                  int64_t block_number) {
    return pool_slice_after(block_number, training->plan.extended) * training->padded_slice *
           training->pitch;
}

/* Gathered blocks, which follow `done` earlier ones. */
struct segment_blocks {
    const void *samples;
    int count;
    int64_t done;
};

/* Picard's workspace. For cuBLAS, `left` is tanh v above its slope and `right` is v above its
 * square, each samples x padded. For the tensor cores they are tanh v and v, padded x samples, and
 * in squares like the weights or, if narrow, in tiles. */
enum { DENSITY_SAMPLES = 64 }; /* per thread block */
struct density_chunk {
    void *weights, *left, *right;
    void *product_parts;  /* 2 x parts x padded x padded: each product is split over the samples */
    double *column_parts; /* rows of padded pairs: the sums of log cosh v and of the slope */
    int samples, padded, parts;
    bool narrow; /* of left, right and the products */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Fails as a launch would if this binary has no code for the current device. */
cudaError_t probe_kernel_image(void);

/* Copies `from.count` samples of `from.width` values, less the offsets unless those are null. */
cudaError_t launch_convert(struct device_samples from, struct device_samples to,
                           const double *offsets, cudaStream_t stream);

/* Sums are added to parts, which launch_add_parts adds up in a fixed order. A chunk is of doubles.
 */
enum { COLUMN_PARTS = 64, SIDE_SUM_COUNT = 3, SCATTER_SIDE = 64 };
int scatter_parts(int width);

cudaError_t launch_add_columns(struct device_samples chunk, double *parts, cudaStream_t stream);
cudaError_t launch_add_sides(struct device_samples chunk, double *parts, cudaStream_t stream);
cudaError_t launch_add_scatter(struct device_samples chunk, double *parts, cudaStream_t stream);
cudaError_t launch_add_parts(const void *parts, bool narrow, int part_count, int64_t length,
                             double *sums, cudaStream_t stream);
cudaError_t launch_transform(struct device_samples chunk, const double *matrix, int rows,
                             double *transformed, cudaStream_t stream);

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

cudaError_t launch_draw_shuffle(struct shuffle order, uint64_t seed, uint64_t subsequence,
                                cudaStream_t stream);

/* Copies the samples at blocks * length positions of an order, from `first` on and wrapping, into
 * padded blocks. The padding is left as it is. */
cudaError_t launch_gather(struct device_samples data, struct shuffle order, int64_t first,
                          int length, int blocks, void *gathered,
                          const struct device_training *layout, cudaStream_t stream);

/* As cublas_multiply, for floats in whole tiles. */
cudaError_t launch_small_product(void *product, struct device_matrix left,
                                 struct device_matrix right, bool transposed, int rows, int inner,
                                 int columns, cudaStream_t stream);

/* The graph engine's steps between its matrix products. U, Z and A hold one component per row.
 * With `late_signs`, Z is tanh U alone, and the update takes the steps from Z and from U, one
 * above the other, and applies the signs itself. */
cudaError_t launch_score(const struct device_training *training, void *projected, void *scores,
                         bool late_signs, cudaStream_t stream);
cudaError_t launch_update(const struct device_training *training, const void *step, bool late_signs,
                          cudaStream_t stream);
/* An estimate is parts of each row's sums of squares and fourth powers, and then their judgement.
 * Where the device and the build allow, the sums come from the slice, a part per POWER_SUM_SAMPLES;
 * elsewhere from its projection A, in one part. None of these acts unless an estimate is due. */
enum { POWER_SUM_SAMPLES = 48 };
cudaError_t power_sums_prepare(bool *can_run);
cudaError_t launch_power_sums(const struct device_training *training, const void *slice,
                              void *parts, cudaStream_t stream);
cudaError_t launch_sum_projected(const struct device_training *training, const void *projected,
                                 void *parts, cudaStream_t stream);
cudaError_t launch_judge_signs(const struct device_training *training, const void *parts,
                               int part_count, cudaStream_t stream);

/* The fused engine's two kernels. `prepare` readies one, if this build and device can run it. */
enum { CLUSTER_MOST_COMPONENTS = 128, FUSED_EXCHANGE_BYTES = 384 << 10 };
cudaError_t fused_prepare(int padded, bool *can_run);
cudaError_t launch_fused(const struct device_training *training, struct segment_blocks segment,
                         void *exchange, cudaStream_t stream);

cudaError_t wide_prepare(bool *can_run);
size_t wide_workspace_bytes(const struct device_training *training, struct band_grid grid);
cudaError_t launch_wide(const struct device_training *training, struct band_grid grid,
                        struct segment_blocks segment, void *workspace, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
