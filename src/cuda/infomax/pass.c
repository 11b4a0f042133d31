/* One pass on the GPU: the state goes up, an engine runs every block, the state comes down. */
#include "cuda/runtime/trainer.h"

#include <string.h>

/* In order of preference. Several may share a name, and the last takes any training. */
static const struct engine *const engines[] = {&long_engine, &fused_engine, &wide_engine,
                                               &graph_engine};

static enum status choose_engine(struct gpu_trainer *gpu) {
    const struct engine *engine = &graph_engine;
    struct offer offer = {0};
    for (size_t row = 0; row < sizeof engines / sizeof(const struct engine *); row++) {
        bool is_demanded = engines[row]->option == gpu->requested_engine;
        if (!is_demanded && gpu->requested_engine != ENGINE_AUTO)
            continue;
        engine = engines[row];
        offer = (struct offer){0};
        TRY(engine->offer(gpu, &offer));
        if (!offer.refusal && (offer.is_fastest || is_demanded))
            break;
    }
    if (offer.refusal)
        return FAIL(gpu->base.cx, STATUS_GPU, "the %s engine %s; use --engine graph", engine->name,
                    offer.refusal);
    gpu->engine = engine;
    gpu->engine_data = offer.findings;
    gpu->base.engine = gpu->engine->name;
    gpu->training.narrow = gpu->works_narrow && gpu->engine->can_work_narrow;
    gpu->training.block_order = gpu->engine->block_order;
    gpu->training.pool_order = gpu->engine->pool_order;
    gpu->lists_blocks = offer.takes_lists && !gpu->memory.streams;
    gpu->lists_pool = gpu->lists_blocks && gpu->engine->pool_order != IN_STEPS;
    return STATUS_OK;
}

/* The header and the arrays are one allocation, so that each way takes one copy. */
enum { HEADER_DOUBLES = 32 };
_Static_assert(sizeof(struct training_header) <= DOUBLES(HEADER_DOUBLES), "arrays follow it");

static size_t state_bytes(const struct device_training *training) {
    int64_t padded = training->padded, matrices = training->plan.momentum > 0 ? 2 : 1;
    return DOUBLES(HEADER_DOUBLES + 3 * padded + matrices * padded * padded);
}

static void place_arrays(struct device_training *training, struct training_header *header) {
    int64_t padded = training->padded;
    training->header = header;
    training->bias = (double *)header + HEADER_DOUBLES;
    training->kurtosis = training->bias + padded;
    training->signs = training->kurtosis + padded;
    training->weights = training->signs + padded;
    training->velocity = training->plan.momentum > 0 ? training->weights + padded * padded : NULL;
}

enum status gpu_plan_infomax(struct trainer *self, const struct infomax_plan *plan) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    struct device_training *training = &gpu->training;
    *training = (struct device_training){
        .plan = *plan,
        .padded = (int)whole_tiles(plan->components),
        .pitch = (int)whole_tiles(plan->components) + ROW_SKEW,
        .padded_block = (int)whole_tiles(plan->block),
        .slice = (int)pool_slice_samples(plan->samples),
        .padded_slice = (int)whole_tiles(pool_slice_samples(plan->samples)),
    };
    TRY(choose_engine(gpu));
    TRY(device_alloc(&gpu->lane, &training->header, state_bytes(training)));
    place_arrays(training, training->header);
    size_t element = real_bytes(training->narrow);
    training->working_weights = training->weights;
    if (training->narrow)
        TRY(device_alloc(&gpu->lane, &training->working_weights,
                         element * (size_t)training->padded * (size_t)training->padded));
    TRY(pinned_alloc(&gpu->lane, &gpu->mirror, state_bytes(training)));
    memset(gpu->mirror, 0, state_bytes(training));
    if (plan->extended > 0) {
        TRY(device_shuffle_alloc(gpu, &gpu->pool_order));
        TRY(device_alloc(
            &gpu->lane, &training->pool,
            fed_bytes(gpu, gpu->lists_pool, (int64_t)POOL_SLICES * training->padded_slice)));
    }
    TRY(feed_start(gpu));
    return gpu->engine->start(gpu);
}

enum direction { TO_MIRROR, FROM_MIRROR };

static void mirror_arrays(struct gpu_trainer *gpu, const struct infomax_state *state,
                          enum direction direction) {
    struct device_training mirror = gpu->training;
    place_arrays(&mirror, gpu->mirror);
    int64_t n = mirror.plan.components;
    const struct {
        double *plain, *padded;
        int64_t rows;
    } arrays[] = {
        {state->bias, mirror.bias, 1},
        {state->kurtosis, mirror.kurtosis, 1},
        {state->signs, mirror.signs, 1},
        {state->weights, mirror.weights, n},
        {state->velocity, mirror.velocity, mirror.velocity ? n : 0},
    };
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        for (int64_t row = 0; row < arrays[k].rows; row++) {
            double *plain = arrays[k].plain + row * n;
            double *padded = arrays[k].padded + row * mirror.padded;
            memcpy(direction == TO_MIRROR ? padded : plain, direction == TO_MIRROR ? plain : padded,
                   DOUBLES(n));
        }
}

/* By a kernel: a copy that waits for the pass would hold up those of every other run. */
static enum status copy_state(struct gpu_trainer *gpu, void *from, void *to) {
    int count = (int)(state_bytes(&gpu->training) / sizeof(double));
    CUDA_TRY(gpu->base.cx,
             launch_convert((struct device_samples){from, 1, count, count, .narrow = false},
                            (struct device_samples){to, 1, count, count, .narrow = false}, NULL,
                            gpu->lane.stream));
    return STATUS_OK;
}

static enum status narrow_weights(struct gpu_trainer *gpu) {
    int n = gpu->training.padded;
    struct device_samples wide = {gpu->training.weights, n, n, n, .narrow = false};
    struct device_samples narrow = {gpu->training.working_weights, n, n, n, .narrow = true};
    CUDA_TRY(gpu->base.cx, launch_convert(wide, narrow, NULL, gpu->lane.stream));
    return STATUS_OK;
}

static enum status draw_pool(struct gpu_trainer *gpu, const struct infomax_pass *pass) {
    const struct device_training *training = &gpu->training;
    CUDA_TRY(gpu->base.cx,
             launch_draw_shuffle(gpu->pool_order, training->plan.seed,
                                 shuffle_subsequence(pass->restart, pass->pass, SHUFFLE_POOL),
                                 gpu->lane.stream));
    return feed_rows(gpu, gpu->lists_pool, gpu->pool_order, 0, training->slice, POOL_SLICES,
                     training->pool, gpu->lane.stream);
}

enum status gpu_infomax_pass(struct trainer *self, const struct infomax_pass *pass,
                             struct infomax_state *state) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    const struct device_training *training = &gpu->training;
    int64_t blocks = training->plan.samples / training->plan.block;

    gpu->schedule = state->schedule;
    *gpu->mirror = (struct training_header){
        .rate = pass->rate, .blocks = state->blocks, .schedule = state->schedule};
    mirror_arrays(gpu, state, TO_MIRROR);
    TRY(copy_state(gpu, gpu->mirror, training->header));
    if (training->narrow)
        TRY(narrow_weights(gpu));
    if (training->plan.extended > 0 && state->schedule.due <= state->blocks + blocks)
        TRY(draw_pool(gpu, pass));

    struct segment segment = {pass->restart, pass->pass, 0};
    for (int buffer, count; segment.first_block < blocks; segment.first_block += count) {
        TRY(feed_take(gpu, segment, &buffer, &count));
        TRY(gpu->engine->run(gpu, buffer, count, state->blocks + segment.first_block));
        TRY(feed_advance(gpu));
    }

    TRY(copy_state(gpu, training->header, gpu->mirror));
    CUDA_TRY(self->cx, cudaStreamSynchronize(gpu->lane.stream));
    mirror_arrays(gpu, state, FROM_MIRROR);
    state->blocks += blocks;
    state->schedule = gpu->mirror->schedule;
    state->blown_up = gpu->mirror->blown_up != 0;
    if (state->blown_up) /* NaN has spread into the padding, which a restart would not clear */
        memset(gpu->mirror, 0, state_bytes(training));
    return STATUS_OK;
}
