/* Block updates in one persistent kernel per segment: fused_kernel.cu, or wide_kernel.cu where that
 * cannot hold the components. */
#include "cuda/runtime/trainer.h"

enum { MOST_BLOCKS = 4096 }; /* keeps a launch to some tens of milliseconds */

static bool is_wide(const struct gpu_trainer *gpu) {
    return gpu->training.padded > CLUSTER_MOST_COMPONENTS;
}

enum status gpu_runs_fused(struct context *cx, int card, bool *runs) {
    CUDA_TRY(cx, cudaSetDevice(card));
    CUDA_TRY(cx, fused_prepare(CLUSTER_MOST_COMPONENTS, runs));
    return STATUS_OK;
}

static enum status make_offer(struct gpu_trainer *gpu, struct offer *offer) {
    struct context *cx = gpu->base.cx;
    if (gpu->training.padded > BAND_MOST_COMPONENTS) {
        offer->refusal = context_format(cx, "takes at most %d components, not %d",
                                        BAND_MOST_COMPONENTS, gpu->data.width);
        return offer->refusal ? STATUS_OK : FAIL_MEMORY(cx);
    }
    bool can_run;
    if (is_wide(gpu))
        CUDA_TRY(cx, wide_prepare(&can_run));
    else
        CUDA_TRY(cx, fused_prepare(gpu->training.padded, &can_run));
    if (!can_run || (is_wide(gpu) && gpu_band_grid(gpu).ranks == 0))
        offer->refusal = "cannot run here: it needs a data-centre GPU of compute capability 9.0 or "
                         "later, and code for that from CUDA 12.1 or later in the build";
    /* Larger blocks have enough work for cuBLAS's larger tiles. */
    offer->is_fastest =
        gpu->has_fast_doubles && block_values(&gpu->training) <= (is_wide(gpu) ? 400000 : 200000);
    return STATUS_OK;
}

static enum status start(struct gpu_trainer *gpu) {
    return device_alloc(&gpu->lane, &gpu->engine_data,
                        is_wide(gpu) ? wide_workspace_bytes(&gpu->training, gpu_band_grid(gpu))
                                     : FUSED_EXCHANGE_BYTES);
}

static enum status run(struct gpu_trainer *gpu, int buffer, int count, int64_t done) {
    struct segment_blocks segment = {gpu->feed.buffers[buffer], count, done};
    if (is_wide(gpu))
        CUDA_TRY(gpu->base.cx, launch_wide(&gpu->training, gpu_band_grid(gpu), segment,
                                           gpu->engine_data, gpu->lane.stream));
    else
        CUDA_TRY(gpu->base.cx,
                 launch_fused(&gpu->training, segment, gpu->engine_data, gpu->lane.stream));
    return STATUS_OK;
}

static void stop(struct gpu_trainer *gpu) {
    (void)gpu; /* the back end frees the workspace with the rest of its memory */
}

const struct engine fused_engine = {
    .name = "fused",
    .option = ENGINE_FUSED,
    .most_blocks = MOST_BLOCKS,
    .offer = make_offer,
    .start = start,
    .run = run,
    .stop = stop,
};
