/* Shared by the host files of the CUDA back end. */
#ifndef CUDAICA_GPU_BACKEND_H
#define CUDAICA_GPU_BACKEND_H

#include "base/counts.h"
#include "core/gpu.h"
#include "cuda/infomax/kernels.h"
#include "cuda/picard/kernels.h"
#include "cuda/samples/kernels.h"

#define CUDA_TRY(cx, call) TRY(cuda_status(cx, call, #call))
#define DOUBLES(count) ((size_t)(count) * sizeof(double))

enum status cuda_status(struct context *cx, cudaError_t error, const char *call);

enum {
    CHUNK_BYTES = 4 << 20, /* the data pass through scratch memory in pieces of this size */
    CUBLAS_WORKSPACE_BYTES = 32 << 20,
};

/* No result depends on it. */
struct memory_plan {
    bool streams;          /* the samples stay on the host */
    int64_t segment_bytes; /* of each of the feed's buffers */
    int64_t sample_bytes;  /* what maxmemory limits */
    int64_t total_bytes;
};

struct memory_plan plan_memory(const struct options *options, const struct data *shape,
                               int64_t free_bytes);
int64_t chunk_samples(int64_t channels, int64_t samples);

struct gpu_backend;

/* What an engine makes of the planned training on this card. */
struct offer {
    const char *refusal; /* why it cannot run; null if it can */
    bool is_fastest;     /* against the engines after it in the table */
};

struct engine {
    const char *name;
    int64_t option;  /* the ENGINE_ value that asks for it */
    int most_blocks; /* per segment */
    bool can_work_narrow;
    enum status (*offer)(struct gpu_backend *gpu, struct offer *offer);
    enum status (*start)(struct gpu_backend *gpu);
    /* Queues `count` blocks of a feed buffer, after `done` earlier ones, on the main stream. */
    enum status (*run)(struct gpu_backend *gpu, int buffer, int count, int64_t done);
    void (*stop)(struct gpu_backend *gpu);
};

extern const struct engine graph_engine, fused_engine;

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

struct gpu_backend {
    struct backend base;
    int multiprocessors;
    bool has_fast_doubles;
    bool works_narrow; /* all the work on each sample is in float, as well as the samples */
    cudaStream_t stream;
    struct device_block *owned;
    struct memory_plan memory;
    struct device_samples data;   /* on the device, or pinned on the host */
    struct device_samples source; /* the host's, while it is still read in place of `data` */
    double *offsets;              /* the mean, while it is still to be subtracted */
    int64_t chunk_samples;
    double *chunk, *spare_chunk, *parts, *matrix; /* scratch */

    struct density *density; /* for Picard; the rest is for Infomax */
    int64_t requested_engine;
    const struct engine *engine;
    void *engine_data;
    struct device_training training;
    struct training_header *mirror; /* pinned copy of the header and the arrays that follow it */
    struct sign_schedule schedule;  /* as it stood when the pass began */
    struct shuffle pool_order;
    struct feed feed;
};

/* Zeroed device memory that lives until the back end closes. `pointer` is a T **. */
enum status device_alloc(struct gpu_backend *gpu, void *pointer, size_t bytes);
enum status pinned_alloc(struct gpu_backend *gpu, void *pointer, size_t bytes);
void device_free_all(struct gpu_backend *gpu);

enum status device_shuffle_alloc(struct gpu_backend *gpu, struct shuffle *order);

/* A thread block to a multiprocessor; no ranks if those are fewer than the bands. */
static inline struct band_grid gpu_band_grid(const struct gpu_backend *gpu) {
    int bands = (int)divide_up(gpu->base.width, BAND);
    return (struct band_grid){bands, gpu->multiprocessors / bands};
}

static inline int64_t block_values(const struct device_training *training) {
    return (int64_t)training->padded_block * training->pitch;
}

enum status feed_start(struct gpu_backend *gpu);
/* Makes the main stream wait for a segment, and tells which buffer holds how many blocks. */
enum status feed_take(struct gpu_backend *gpu, struct segment segment, int *buffer, int *count);
/* Follows the engine's use of the segment last taken, and starts on the one after it. */
enum status feed_advance(struct gpu_backend *gpu);
void feed_stop(struct gpu_backend *gpu);

/* The most that Picard's buffers of samples take, on any card. */
int64_t density_chunk_bytes(int64_t width, int64_t samples);
void density_stop(struct gpu_backend *gpu);

/* The operations of backend.h. */
enum status gpu_load(struct backend *self, const struct data *source, double *mean);
enum status gpu_scatter(struct backend *self, double *sums);
enum status gpu_transform(struct backend *self, const double *matrix, int64_t rows);
enum status gpu_side_sums(struct backend *self, struct side_sums *sums);
enum status gpu_read(struct backend *self, int64_t first, int64_t count, double *values);
enum status gpu_plan_density(struct backend *self);
enum status gpu_density(struct backend *self, const double *weights, struct density_sums *sums);
enum status gpu_plan_infomax(struct backend *self, const struct infomax_plan *plan);
enum status gpu_infomax_pass(struct backend *self, const struct infomax_pass *pass,
                             struct infomax_state *state);

#endif
