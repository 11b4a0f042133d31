/* A trainer of the CUDA back end, which the host code of each solver fills in. */
#ifndef CUDAICA_CUDA_RUNTIME_TRAINER_H
#define CUDAICA_CUDA_RUNTIME_TRAINER_H

#include "base/counts.h"
#include "core/gpu.h"
#include "cuda/infomax/kernels.h"
#include "cuda/picard/kernels.h"
#include "cuda/runtime/limits.h"
#include "cuda/runtime/memory_plan.h"
#include "cuda/samples/kernels.h"
#include "cuda/samples/samples.h"

struct gpu_trainer;

/* What an engine makes of the planned training on this card. */
struct offer {
    const char *refusal; /* why it cannot run; null if it can */
    bool is_fastest;     /* against the engines after it in the table */
    bool takes_lists;    /* of samples that lie on the device, in place of gathered blocks */
    void *findings;      /* which become engine_data if the offer is taken */
};

struct engine {
    const char *name;
    int64_t option;  /* the ENGINE_ value that asks for it */
    int most_blocks; /* per segment */
    bool can_work_narrow;
    enum sample_order block_order, pool_order; /* of the samples that are gathered for it */
    enum status (*offer)(struct gpu_trainer *gpu, struct offer *offer);
    enum status (*start)(struct gpu_trainer *gpu);
    /* Queues `count` blocks of a feed buffer, after `done` earlier ones, on the main stream. */
    enum status (*run)(struct gpu_trainer *gpu, int buffer, int count, int64_t done);
    void (*stop)(struct gpu_trainer *gpu); /* may be null */
};

extern const struct engine graph_engine, fused_engine, wide_engine, long_engine;

/* A run of consecutive blocks of one pass. */
struct segment {
    int64_t restart, pass, first_block;
};

/* Gathers the next segment on its own stream, while the engine trains on the current one. */
struct feed {
    cudaStream_t stream;
    struct shuffle order;
    void *buffers[2];
    cudaEvent_t filled[2], consumed[2];
    int segment_blocks;
    int newest;          /* the buffer filled last */
    struct segment held; /* what is in it */
};

struct gpu_trainer {
    struct trainer base;
    int card;
    struct card_limits limits;
    bool has_fast_doubles, has_tensor_doubles;
    bool works_narrow; /* all the work on each sample is in float, as well as the samples */
    struct gpu_lane lane;
    struct memory_plan memory;
    struct device_samples data; /* the dataset's */
    struct gpu_samples samples;

    struct fused_density *fused_density; /* for Picard, with few components */
    struct density *density;             /* for the rest of Picard, and for AMICA */
    struct rough_density *rough;
    bool sums_are_rough; /* those that were begun */
    struct gpu_algebra *algebra;
    struct gpu_amica *amica;

    /* For Infomax. */
    int64_t requested_engine;
    bool shares_card; /* with other runs on the dataset */
    const struct engine *engine;
    void *engine_data;
    bool lists_blocks, lists_pool; /* else they are gathered */
    struct device_training training;
    struct training_header *mirror; /* pinned copy of the header and the arrays that follow it */
    struct sign_schedule schedule;  /* as it stood when the pass began */
    struct shuffle pool_order;
    struct feed feed;
};

enum status device_shuffle_alloc(struct gpu_trainer *gpu, struct shuffle *order);

/* A thread block to a multiprocessor; no ranks if those are fewer than the bands. */
static inline struct band_grid gpu_band_grid(const struct gpu_trainer *gpu) {
    int bands = (int)divide_up(gpu->base.width, BAND);
    return (struct band_grid){bands, gpu->limits.multiprocessors / bands};
}

static inline int64_t block_values(const struct device_training *training) {
    return (int64_t)training->padded_block * training->pitch;
}

/* Rows in a shuffled order, as the engine takes them: see launch_gather and launch_list. */
size_t fed_bytes(const struct gpu_trainer *gpu, bool is_listed, int64_t rows);
enum status feed_rows(struct gpu_trainer *gpu, bool is_listed, struct shuffle order, int64_t first,
                      int length, int blocks, void *buffer, cudaStream_t stream);

enum status feed_start(struct gpu_trainer *gpu);
/* Makes the main stream wait for a segment, and tells which buffer holds how many blocks. */
enum status feed_take(struct gpu_trainer *gpu, struct segment segment, int *buffer, int *count);
/* Follows the engine's use of the segment last taken, and starts on the one after it. */
enum status feed_advance(struct gpu_trainer *gpu);
void feed_stop(struct gpu_trainer *gpu);

/* The most that Picard's buffers of samples take, on any card. */
int64_t density_chunk_bytes(int64_t width, int64_t samples);
/* The same for its rough sums; for the copy of the samples that speeds those; and for its algebra.
 */
int64_t rough_chunk_bytes(int64_t width, int64_t samples);
int64_t rough_copy_bytes(int64_t width, int64_t samples);
int64_t gpu_algebra_bytes(int64_t width);
void density_stop(struct gpu_trainer *gpu);

/* The operations of core/dataset.h. */
enum status gpu_plan_density(struct trainer *self);
enum status gpu_begin_density(struct trainer *self, const double *weights);
enum status gpu_end_density(struct trainer *self, struct density_sums *sums);
struct roughness gpu_roughness(const struct trainer *self);
enum status gpu_plan_rough_density(struct trainer *self);
enum status gpu_begin_rough_density(struct trainer *self, const double *weights);
enum status gpu_open_algebra(struct trainer *self, struct algebra **algebra);
enum status gpu_plan_infomax(struct trainer *self, const struct infomax_plan *plan);
enum status gpu_infomax_pass(struct trainer *self, const struct infomax_pass *pass,
                             struct infomax_state *state);
enum status gpu_plan_amica(struct trainer *self);
enum status gpu_leave_out(struct trainer *self, const bool *rejected);
enum status gpu_histograms(struct trainer *self, const double *weights, uint64_t *counts);
enum status gpu_scores(struct trainer *self, const double *weights,
                       const struct derivative_pair *tables, double *score_by_value,
                       double *slope_by_square);
enum status gpu_log_densities(struct trainer *self, const double *weights,
                              const struct log_term *terms, int term_count, double *sums);

#endif
