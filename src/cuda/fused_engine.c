/* Block updates in one persistent kernel per segment; fused_kernel.cu explains it. */
#include "gpu_backend.h"

enum { MOST_BLOCKS = 4096 }; /* keeps a launch to some tens of milliseconds */

enum status gpu_runs_fused(struct context *cx, int card, bool *runs) {
    CUDA_TRY(cx, cudaSetDevice(card));
    CUDA_TRY(cx, fused_prepare(FUSED_MOST_COMPONENTS, runs));
    return STATUS_OK;
}

static enum status start(struct gpu_backend *gpu) {
    return device_alloc(gpu, &gpu->engine_data, FUSED_EXCHANGE_BYTES);
}

static enum status run(struct gpu_backend *gpu, int buffer, int count, int64_t done) {
    CUDA_TRY(gpu->base.cx, launch_fused(&gpu->training, gpu->feed.buffers[buffer], count, done,
                                        gpu->engine_data, gpu->stream));
    return STATUS_OK;
}

static void stop(struct gpu_backend *gpu) {
    (void)gpu; /* the back end frees the exchange with the rest of its memory */
}

const struct engine fused_engine = {"fused", MOST_BLOCKS, start, run, stop};
