/* The fused engine by long_kernel.cu. */
#include "cuda/runtime/trainer.h"

enum { MOST_BLOCKS = 2048 }; /* keeps a launch to some tens of milliseconds */

struct long_run {
    struct long_fit fit;
    void *workspace;
};

/* As timed on an H200. The kernel's time steps up at 64 and at 128 components, where the others'
 * rises evenly. Up to 64, several runs of fused_kernel.cu at once get more done than this alone. */
static bool outruns_others(const struct gpu_trainer *gpu) {
    int components = gpu->training.padded;
    int64_t block = gpu->training.plan.block;
    if (components <= 64)
        return components > 32 && block > 1024 && !gpu->shares_card;
    return components <= 128 ? block > 512 : components > 224 && block > 896;
}

static enum status make_offer(struct gpu_trainer *gpu, struct offer *offer) {
    struct long_run *run = offer->findings = context_alloc(gpu->base.cx, 1, sizeof *run);
    if (!run)
        return FAIL_MEMORY(gpu->base.cx);
    if (!gpu->data.narrow && outruns_others(gpu)) /* it copies samples as they are */
        CUDA_TRY(gpu->base.cx, long_prepare(&gpu->training, &gpu->limits, &run->fit));
    if (run->fit.thread_blocks == 0)
        offer->refusal = "does not suit the blocks";
    offer->is_fastest = gpu->has_fast_doubles;
    offer->takes_lists = true;
    return STATUS_OK;
}

static enum status start(struct gpu_trainer *gpu) {
    struct long_run *run = gpu->engine_data;
    gpu->training.spare_multiprocessors = gpu->limits.multiprocessors - run->fit.thread_blocks;
    return device_alloc(&gpu->lane, &run->workspace, run->fit.workspace_bytes);
}

static enum status run(struct gpu_trainer *gpu, int buffer, int count, int64_t done) {
    const struct long_run *run = gpu->engine_data;
    const void *fed = gpu->feed.buffers[buffer];
    struct segment_blocks segment = {gpu->lists_blocks ? gpu->data.values : fed,
                                     gpu->lists_blocks ? fed : NULL, count, done};
    CUDA_TRY(gpu->base.cx, launch_long(&gpu->training, segment, run->workspace, gpu->lane.stream));
    return STATUS_OK;
}

const struct engine long_engine = {
    .name = "fused",
    .option = ENGINE_FUSED,
    .most_blocks = MOST_BLOCKS,
    .block_order = IN_ROWS,
    .pool_order = IN_STEPS,
    .offer = make_offer,
    .start = start,
    .run = run,
};
