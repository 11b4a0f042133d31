/* Block updates in one persistent kernel per segment: fused_kernel.cu. wide_engine.c takes what
 * that cannot hold. */
#include "cuda/runtime/trainer.h"

#include <stdatomic.h>

enum {
    MOST_BLOCKS = 2048, /* keeps a launch to some tens of milliseconds */
    /* Larger blocks have enough work for the whole card. */
    FASTEST_FOLDED_BLOCK_VALUES = 40000,
    FASTEST_BLOCK_VALUES = 200000,
    /* The copy engine takes 20 cycles for each listed sample, which longer blocks would wait for.
     */
    FASTEST_LISTED_BLOCK = 512,
    COUNTED_CARDS = 64,
};

struct fused_run {
    bool takes[FUSED_FORMS], is_counted;
    void *exchange;
};

static atomic_int runs_on_card[COUNTED_CARDS];

static atomic_int *runs_beside(const struct gpu_trainer *gpu) {
    return &runs_on_card[gpu->card % COUNTED_CARDS];
}

enum status gpu_runs_fused(struct context *cx, int card, bool narrow, bool *runs) {
    CUDA_TRY(cx, cudaSetDevice(card));
    CUDA_TRY(cx, wide_prepare(narrow, runs));
    return STATUS_OK;
}

static enum fused_form first_form(const bool takes[FUSED_FORMS]) {
    enum fused_form form = 0;
    while (form < FUSED_FORMS && !takes[form])
        form++;
    return form;
}

static enum status make_offer(struct gpu_trainer *gpu, struct offer *offer) {
    struct fused_run *run = offer->findings = context_alloc(gpu->base.cx, 1, sizeof *run);
    if (!run)
        return FAIL_MEMORY(gpu->base.cx);
    bool *takes = run->takes;
    for (enum fused_form form = 0; form < FUSED_FORMS; form++)
        CUDA_TRY(gpu->base.cx, fused_prepare(form, gpu->training.padded, gpu->works_narrow,
                                             &gpu->limits, &takes[form]));
    if (first_form(takes) == FUSED_FORMS)
        offer->refusal = "cannot hold the components";
    offer->is_fastest = (gpu->has_fast_doubles || gpu->works_narrow) &&
                        block_values(&gpu->training) <= (first_form(takes) == FUSED_FOLDED
                                                             ? FASTEST_FOLDED_BLOCK_VALUES
                                                             : FASTEST_BLOCK_VALUES);
    offer->takes_lists =
        !takes[FUSED_CLUSTERED] || gpu->training.plan.block <= FASTEST_LISTED_BLOCK;
    return STATUS_OK;
}

static enum status start(struct gpu_trainer *gpu) {
    struct fused_run *run = gpu->engine_data;
    run->is_counted = true;
    atomic_fetch_add(runs_beside(gpu), 1);
    return device_alloc(&gpu->lane, &run->exchange, FUSED_EXCHANGE_BYTES);
}

/* Folded, a run gives the same bytes on a quarter of the multiprocessors, in less than twice the
 * time. So that is decided anew for each launch, by how many runs want the card. */
static enum fused_form choose_form(const struct gpu_trainer *gpu, const struct fused_run *run) {
    int wanted = atomic_load(runs_beside(gpu)) * GROUP_RANKS * gpu->training.padded / GROUP_ROWS;
    bool is_crowded = 2 * wanted > 3 * gpu->limits.multiprocessors;
    return is_crowded && run->takes[FUSED_FOLDED] ? FUSED_FOLDED : first_form(run->takes);
}

static struct sample_rows rows_in(const struct gpu_trainer *gpu, const void *buffer) {
    const struct device_training *training = &gpu->training;
    const struct device_samples *data = &gpu->data;
    if (gpu->lists_blocks)
        return (struct sample_rows){data->values, buffer, whole_vectors(data->width, data->narrow),
                                    data->pitch, data->narrow};
    return (struct sample_rows){buffer, NULL, training->padded, training->pitch, training->narrow};
}

static enum status run(struct gpu_trainer *gpu, int buffer, int count, int64_t done) {
    const struct fused_run *run = gpu->engine_data;
    struct fused_task task = {
        .training = gpu->training,
        .blocks = rows_in(gpu, gpu->feed.buffers[buffer]),
        .pool = rows_in(gpu, gpu->training.pool),
        .count = count,
        .done = done,
        .exchange = run->exchange,
    };
    CUDA_TRY(gpu->base.cx,
             launch_fused(choose_form(gpu, run), &gpu->limits, &task, gpu->lane.stream));
    return STATUS_OK;
}

static void stop(struct gpu_trainer *gpu) {
    const struct fused_run *run = gpu->engine_data;
    if (run && run->is_counted)
        atomic_fetch_sub(runs_beside(gpu), 1);
}

const struct engine fused_engine = {
    .name = "fused",
    .option = ENGINE_FUSED,
    .most_blocks = MOST_BLOCKS,
    .can_work_narrow = true,
    .block_order = IN_STRIPS,
    .pool_order = IN_STRIPS,
    .offer = make_offer,
    .start = start,
    .run = run,
    .stop = stop,
};
