/* Device memory, and the errors of CUDA calls. */
#include "cuda/runtime/gpu_backend.h"

#include <stdlib.h>
#include <string.h>

struct device_block {
    struct device_block *next;
    void *memory;
    bool pinned;
};

enum status cuda_status(struct context *cx, cudaError_t error, const char *call) {
    if (error == cudaSuccess)
        return STATUS_OK;
    (void)cudaGetLastError(); /* or the next launch would report it again */
    return FAIL(cx, STATUS_GPU, "the GPU failed in %.*s: %s; 'cudaica doctor' tests it",
                (int)strcspn(call, "("), call, cudaGetErrorString(error));
}

static struct device_block *new_block(struct gpu_backend *gpu, bool pinned) {
    struct device_block *block = context_alloc(gpu->base.cx, 1, sizeof *block);
    if (block) {
        *block = (struct device_block){.next = gpu->owned, .pinned = pinned};
        gpu->owned = block;
    }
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

enum status device_alloc(struct gpu_backend *gpu, void *pointer, size_t bytes) {
    struct context *cx = gpu->base.cx;
    struct device_block *block = new_block(gpu, false);
    if (!block)
        return FAIL_MEMORY(cx);
    cudaError_t error = cudaMalloc(&block->memory, bytes);
    if (error == cudaErrorMemoryAllocation)
        return fail_full(cx, bytes);
    TRY(cuda_status(cx, error, "cudaMalloc"));
    CUDA_TRY(cx, cudaMemsetAsync(block->memory, 0, bytes, gpu->stream));
    gpu->base.device_bytes += (int64_t)bytes;
    memcpy(pointer, &block->memory, sizeof block->memory);
    return STATUS_OK;
}

/* The variable lets any machine test what happens where little memory can be pinned. */
static cudaError_t pin(void **memory, size_t bytes) {
    const char *most = getenv("CUDAICA_MOST_PINNED_BYTES");
    if (most && bytes > strtoull(most, NULL, 10))
        return cudaErrorMemoryAllocation;
    return cudaMallocHost(memory, bytes);
}

enum status pinned_alloc(struct gpu_backend *gpu, void *pointer, size_t bytes) {
    struct device_block *block = new_block(gpu, true);
    if (!block)
        return FAIL_MEMORY(gpu->base.cx);
    cudaError_t error = pin(&block->memory, bytes);
    if (error != cudaSuccess) {
        (void)cudaGetLastError();
        return FAIL(gpu->base.cx, STATUS_GPU, "the driver cannot pin %.1f MB of host memory (%s)",
                    (double)bytes / 1e6, cudaGetErrorString(error));
    }
    memcpy(pointer, &block->memory, sizeof block->memory);
    return STATUS_OK;
}

enum status device_shuffle_alloc(struct gpu_backend *gpu, struct shuffle *order) {
    *order = (struct shuffle){.samples = gpu->data.count, .side = shuffle_side(gpu->data.count)};
    return device_alloc(gpu, &order->table, sizeof *order->table * SHUFFLE_ROUNDS * order->side);
}

/* The job's outcome is settled by now, so there is nobody to tell of a failure. */
void device_free_all(struct gpu_backend *gpu) {
    for (struct device_block *block = gpu->owned; block; block = block->next)
        (void)(block->pinned ? cudaFreeHost(block->memory) : cudaFree(block->memory));
    gpu->owned = NULL;
}
