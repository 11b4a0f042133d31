#include "cuda/runtime/lane.h"

#include "cuda/runtime/spares.h"

#include <string.h>

struct device_block {
    struct device_block *next;
    struct memory_block held;
    int64_t counted; /* in the lane's device_bytes */
};

enum status cuda_status(struct context *cx, cudaError_t error, const char *call) {
    if (error == cudaSuccess)
        return STATUS_OK;
    (void)cudaGetLastError(); /* or the next launch would report it again */
    return FAIL(cx, STATUS_GPU, "the GPU failed in %.*s: %s; 'cudaica doctor' tests it",
                (int)strcspn(call, "("), call, cudaGetErrorString(error));
}

static struct device_block *new_block(struct gpu_lane *lane, size_t bytes, bool pinned) {
    struct device_block *block = context_alloc(lane->cx, 1, sizeof *block);
    if (!block)
        return NULL;
    *block = (struct device_block){lane->owned, .held = {NULL, bytes, lane->card, pinned}};
    lane->owned = block;
    return block;
}

static enum status fail_full(struct context *cx, size_t bytes) {
    size_t free_bytes, total_bytes;
    (void)cudaGetLastError();
    CUDA_TRY(cx, cudaMemGetInfo(&free_bytes, &total_bytes));
    return FAIL(cx, STATUS_GPU,
                "the GPU ran out of memory: %.0f MB more are needed, and %.0f MB are free; end "
                "other programs on it (see nvidia-smi), or choose another device with -d",
                (double)bytes / 1e6, (double)free_bytes / 1e6);
}

enum status device_alloc(struct gpu_lane *lane, void *pointer, size_t bytes) {
    struct context *cx = lane->cx;
    struct device_block *block = new_block(lane, bytes, false);
    if (!block)
        return FAIL_MEMORY(cx);
    cudaError_t error = spares_take(&block->held);
    if (error == cudaErrorMemoryAllocation)
        return fail_full(cx, bytes);
    TRY(cuda_status(cx, error, "cudaMalloc"));
    block->counted = (int64_t)bytes;
    lane->device_bytes += block->counted;
    CUDA_TRY(cx, cudaMemsetAsync(block->held.memory, 0, bytes, lane->stream));
    memcpy(pointer, &block->held.memory, sizeof block->held.memory);
    return STATUS_OK;
}

enum status pinned_alloc(struct gpu_lane *lane, void *pointer, size_t bytes) {
    struct device_block *block = new_block(lane, bytes, true);
    if (!block)
        return FAIL_MEMORY(lane->cx);
    cudaError_t error = spares_take(&block->held);
    if (error != cudaSuccess) {
        (void)cudaGetLastError();
        return FAIL(lane->cx, STATUS_GPU, "the driver cannot pin %.1f MB of host memory (%s)",
                    (double)bytes / 1e6, cudaGetErrorString(error));
    }
    memcpy(pointer, &block->held.memory, sizeof block->held.memory);
    return STATUS_OK;
}

enum status device_copy_of(struct gpu_lane *lane, void *pointer, const void *from, size_t bytes) {
    TRY(device_alloc(lane, pointer, bytes));
    return lane_copy(lane, lane->owned->held.memory, from, bytes);
}

void lane_take_over(struct gpu_lane *lane, struct gpu_lane *other, const void *memory) {
    struct device_block **link = &other->owned;
    while ((*link)->held.memory != memory)
        link = &(*link)->next;
    struct device_block *block = *link;
    *link = block->next;
    other->device_bytes -= block->counted;
    block->next = lane->owned;
    lane->owned = block;
    lane->device_bytes += block->counted;
}

void lane_free_since(struct gpu_lane *lane, struct device_block *kept) {
    bool is_idle = lane->stream && cudaStreamSynchronize(lane->stream) == cudaSuccess;
    for (struct device_block *block = lane->owned; block != kept; block = block->next) {
        spares_give(block->held, is_idle);
        lane->device_bytes -= block->counted;
    }
    lane->owned = kept;
}

enum status lane_open(struct gpu_lane *lane, int card) {
    int lowest, highest;
    CUDA_TRY(lane->cx, cudaSetDevice(card));
    /* Training goes before the feed when both are ready. */
    CUDA_TRY(lane->cx, cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    CUDA_TRY(lane->cx, cudaStreamCreateWithPriority(&lane->stream, cudaStreamNonBlocking, highest));
    lane->card = card;
    spares_enter();
    return STATUS_OK;
}

void lane_close(struct gpu_lane *lane) {
    lane_free_since(lane, NULL);
    if (!lane->stream)
        return;
    (void)cudaStreamDestroy(lane->stream);
    lane->stream = NULL;
    spares_leave();
}

enum status lane_copy(struct gpu_lane *lane, void *to, const void *from, size_t bytes) {
    CUDA_TRY(lane->cx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, lane->stream));
    return STATUS_OK;
}

enum status lane_finish(struct gpu_lane *lane) {
    CUDA_TRY(lane->cx, cudaStreamSynchronize(lane->stream));
    return STATUS_OK;
}
