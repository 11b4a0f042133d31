/* The fused engine by wide_kernel.cu, for what fused_kernel.cu cannot hold. */
#include "cuda/runtime/trainer.h"
enum {
    MOST_BLOCKS = 4096,
    /* For each multiprocessor: some tens of milliseconds on the slowest cards, whose display's
     * watchdog allows two seconds. */
    MOST_LAUNCH_TERMS = 1000000000,
};

/* Past these, an update has enough work for cuBLAS's larger tiles. */
enum {
    FASTEST_BLOCK = 3000,
    FASTEST_BLOCK_VALUES = 400000,
    FASTEST_MULTIPROCESSOR_TERMS = 4000000
};

/* A launch needs all its multiprocessors at once, and would wait for a gather that had taken some.
 * One in 32 can gather as fast as the others train, but for long blocks of few components. */
static int spare_multiprocessors(const struct gpu_trainer *gpu) {
    enum { FEW_COMPONENTS = 128 };
    bool gathers_much = !gpu->works_narrow && gpu->base.width <= FEW_COMPONENTS &&
                        gpu->training.plan.block > WIDE_LONG_BLOCK;
    return gpu->limits.multiprocessors / (gathers_much ? 16 : 32);
}

/* One seat to a multiprocessor, unless more would use a quarter more of the card. */
static struct band_grid wide_grid(const struct gpu_trainer *gpu, int *thread_blocks) {
    int bands = (int)divide_up(gpu->base.width, BAND),
        most = gpu->limits.multiprocessors - spare_multiprocessors(gpu);
    int single = most / bands, shared = WIDE_MOST_SEATS * most / bands;
    int seats =
        gpu->works_narrow && 4 * shared > 5 * WIDE_MOST_SEATS * single ? WIDE_MOST_SEATS : 1;
    struct band_grid grid = {bands, seats * most / bands};
    *thread_blocks = (int)divide_up((int64_t)bands * grid.ranks, seats);
    return grid;
}

/* Multiplications in the three products. */
static int64_t update_terms(const struct device_training *training) {
    return (int64_t)training->padded * training->padded *
           (2 * training->padded_block + training->padded);
}

static enum status make_offer(struct gpu_trainer *gpu, struct offer *offer) {
    struct context *cx = gpu->base.cx;
    const struct device_training *training = &gpu->training;
    if (training->padded > BAND_MOST_COMPONENTS) {
        offer->refusal = context_format(cx, "takes at most %d components, not %d",
                                        BAND_MOST_COMPONENTS, gpu->data.width);
        return offer->refusal ? STATUS_OK : FAIL_MEMORY(cx);
    }
    bool can_run;
    int thread_blocks;
    CUDA_TRY(cx, wide_prepare(gpu->works_narrow, &can_run));
    if (!can_run || wide_grid(gpu, &thread_blocks).ranks == 0)
        offer->refusal =
            gpu->works_narrow
                ? "cannot run here: it needs a GPU of compute capability 6.0 or later, "
                  "with a multiprocessor for every 64 components"
                : "cannot run here: in double precision it needs a data-centre GPU of "
                  "compute capability 8.0 or later, and code for that in the build";
    offer->is_fastest =
        (gpu->has_fast_doubles || gpu->works_narrow) && training->plan.block <= FASTEST_BLOCK &&
        block_values(training) <= FASTEST_BLOCK_VALUES &&
        update_terms(training) / gpu->limits.multiprocessors <= FASTEST_MULTIPROCESSOR_TERMS;
    return STATUS_OK;
}

static enum status start(struct gpu_trainer *gpu) {
    int thread_blocks;
    struct band_grid grid = wide_grid(gpu, &thread_blocks);
    if (spare_multiprocessors(gpu) > 0)
        gpu->training.spare_multiprocessors = gpu->limits.multiprocessors - thread_blocks;
    return device_alloc(&gpu->lane, &gpu->engine_data, wide_workspace_bytes(&gpu->training, grid));
}

static enum status run(struct gpu_trainer *gpu, int buffer, int count, int64_t done) {
    const struct device_training *training = &gpu->training;
    int thread_blocks;
    struct band_grid grid = wide_grid(gpu, &thread_blocks);
    int64_t estimate_terms = (int64_t)training->padded * training->padded * training->slice;
    int64_t most = larger(1, (int64_t)MOST_LAUNCH_TERMS * thread_blocks /
                                 (update_terms(training) + estimate_terms));
    for (int64_t first = 0; first < count; first += most) {
        struct segment_blocks segment = {
            real_at(gpu->feed.buffers[buffer], first * block_values(training), training->narrow),
            NULL, (int)smaller(most, count - first), done + first};
        CUDA_TRY(gpu->base.cx, launch_wide(training, grid, thread_blocks, segment, gpu->engine_data,
                                           gpu->lane.stream));
    }
    return STATUS_OK;
}

const struct engine wide_engine = {
    .name = "fused",
    .option = ENGINE_FUSED,
    .most_blocks = MOST_BLOCKS,
    .can_work_narrow = true,
    .block_order = IN_STEPS,
    .pool_order = IN_STEPS,
    .offer = make_offer,
    .start = start,
    .run = run,
};
