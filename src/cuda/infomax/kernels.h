/* The launchers of Infomax's kernels, and the state that they share with the host. */
#ifndef CUDAICA_CUDA_INFOMAX_KERNELS_H
#define CUDAICA_CUDA_INFOMAX_KERNELS_H

#include "cuda/runtime/limits.h"
#include "cuda/tensor/bands.h"

BEGIN_C_LINKAGE

#include "solvers/infomax/rule.h"

/* The scalars of a pass, in device memory so that recorded graphs stay valid. */
struct training_header {
    double rate;
    int64_t blocks; /* done; only the graph engine counts here */
    struct sign_schedule schedule;
    int blown_up;
    unsigned votes; /* of the thread blocks that judge signs; zero between estimates */
};

/* Of the samples in a gathered block, or in a slice of the pool. All take the same room. */
enum sample_order {
    IN_ROWS,   /* one sample to a row, `pitch` apart */
    IN_STRIPS, /* the same, in the order of strip_row */
    IN_STEPS,  /* in the order of step_index */
};

struct device_training {
    struct infomax_plan plan;
    int padded, pitch, padded_block, slice, padded_slice;
    bool narrow; /* the blocks, the pool and the products; never the state */
    enum sample_order block_order, pool_order;
    int spare_multiprocessors; /* that the engine leaves to the gather of its blocks, if any */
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

/* Blocks that follow `done` earlier ones. They are gathered, unless `starts` lists their rows. */
struct segment_blocks {
    const void *samples;
    const int64_t *starts;
    int count;
    int64_t done;
};

cudaError_t launch_draw_shuffle(struct shuffle order, uint64_t seed, uint64_t subsequence,
                                cudaStream_t stream);

/* Copies the samples at blocks * length positions of an order, from `first` on and wrapping, into
 * padded blocks. The padding is left as it is. */
cudaError_t launch_gather(struct device_samples data, struct shuffle order, int64_t first,
                          int length, int blocks, void *gathered,
                          const struct device_training *layout, cudaStream_t stream);
/* Lists instead where in the data each row of those blocks starts. The padding repeats a sample. */
cudaError_t launch_list(struct device_samples data, struct shuffle order, int64_t first, int length,
                        int blocks, int64_t *starts, cudaStream_t stream);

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

/* Where the rows of padded blocks or slices lie: at listed starts, or else IN_STRIPS.
 * They are whole vectors of 16 bytes. */
struct sample_rows {
    const void *values;
    const int64_t *starts;
    int width, pitch;
    bool narrow;
};

/* One launch of the fused kernel: `count` blocks, which follow `done` earlier ones. */
struct fused_task {
    struct device_training training;
    struct sample_rows blocks, pool;
    int count;
    int64_t done;
    void *exchange; /* FUSED_EXCHANGE_BYTES */
    int slots;      /* for rounds of samples in shared memory; the launcher sets it */
};

/* The fused kernel gives each GROUP_ROWS of up to 64 components GROUP_RANKS thread blocks, or one.
 * All forms give the same bytes. In order of speed: */
enum fused_form {
    FUSED_CLUSTERED, /* the blocks add up through shared memory, from sm_90 on */
    FUSED_SPREAD,    /* through L2 */
    FUSED_FOLDED,    /* one block */
    FUSED_FORMS
};
enum { GROUP_ROWS = 8, GROUP_RANKS = 4, FUSED_EXCHANGE_BYTES = 512 << 10 };

/* The fused engine's two kernels. `prepare` readies one, if this build and device can run it. */
cudaError_t fused_prepare(enum fused_form form, int padded, bool narrow,
                          const struct card_limits *limits, bool *can_run);
cudaError_t launch_fused(enum fused_form form, const struct card_limits *limits,
                         const struct fused_task *task, cudaStream_t stream);

/* A thread block of the wide kernel takes one, or in float more, of the grid's bands x ranks seats.
 */
enum { WIDE_MOST_SEATS = 2 };
enum { WIDE_LONG_BLOCK = 768 }; /* past this, bytes matter more than latency */
cudaError_t wide_prepare(bool narrow, bool *can_run);
size_t wide_workspace_bytes(const struct device_training *training, struct band_grid grid);
cudaError_t launch_wide(const struct device_training *training, struct band_grid grid,
                        int thread_blocks, struct segment_blocks segment, void *workspace,
                        cudaStream_t stream);

/* How the kernel for long blocks would run a training in double; with no thread blocks if it
 * cannot. */
struct long_fit {
    int thread_blocks;
    size_t workspace_bytes;
};
cudaError_t long_prepare(const struct device_training *training, const struct card_limits *limits,
                         struct long_fit *fit);
cudaError_t launch_long(const struct device_training *training, struct segment_blocks segment,
                        void *workspace, cudaStream_t stream);

END_C_LINKAGE

#endif
