/* A stream, and the device memory that the work on it owns. */
#ifndef CUDAICA_CUDA_RUNTIME_LANE_H
#define CUDAICA_CUDA_RUNTIME_LANE_H

#include "base/context.h"
#include "cuda/runtime/layout.h"

#define CUDA_TRY(cx, call) TRY(cuda_status(cx, call, #call))
#define DOUBLES(count) ((size_t)(count) * sizeof(double))

enum status cuda_status(struct context *cx, cudaError_t error, const char *call);

/* Starts as all zeros, plus the context. */
struct gpu_lane {
    struct context *cx;
    int card;
    cudaStream_t stream;
    struct device_block *owned; /* newest first */
    int64_t device_bytes;
};

/* Makes the card current on this thread, and the stream on it. */
enum status lane_open(struct gpu_lane *lane, int card);
void lane_close(struct gpu_lane *lane);

/* Device memory is zeroed. Both kinds live until the lane closes. `pointer` is a T **. */
enum status device_alloc(struct gpu_lane *lane, void *pointer, size_t bytes);
enum status pinned_alloc(struct gpu_lane *lane, void *pointer, size_t bytes);

/* Device memory that holds these bytes of the host's. `pointer` may be where `from` was kept. */
enum status device_copy_of(struct gpu_lane *lane, void *pointer, const void *from, size_t bytes);

/* Makes one allocation the lane's. The other lane must be idle, and have the same context. */
void lane_take_over(struct gpu_lane *lane, struct gpu_lane *other, const void *memory);

/* Frees what was allocated since `owned` was `kept`. */
void lane_free_since(struct gpu_lane *lane, struct device_block *kept);

enum status lane_copy(struct gpu_lane *lane, void *to, const void *from, size_t bytes);
enum status lane_finish(struct gpu_lane *lane);

#endif
