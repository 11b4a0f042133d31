/* The dataset and the trainers of the CUDA back end. */
#include "cuda/describe/describe.h"
#include "cuda/runtime/trainer.h"
#include "cuda/samples/store.h"

struct gpu_dataset {
    struct dataset base;
    int card;
    struct card_limits limits;
    bool has_fast_doubles, has_tensor_doubles, streams;
    int64_t free_bytes; /* on the card, before the samples came */
    struct gpu_lane lane;
    struct device_block *lasting; /* the lane's memory without the scratch of `samples` */
    struct gpu_samples samples;

    /* Until the samples are sphered. */
    struct gpu_store *store;
    bool owns_store; /* as the data were in none */
    struct device_samples sphered;
    const double *mean;
};

static enum status resample(struct trainer *self, const int64_t *drawn) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    size_t bytes = (size_t)self->samples * sizeof *drawn;
    int64_t *copy;
    TRY(device_alloc(&gpu->lane, &copy, bytes));
    gpu->data.drawn = gpu->samples.held.drawn = copy;
    return lane_copy(&gpu->lane, copy, drawn, bytes);
}

static enum status scatter_components(struct trainer *self, double *sums) {
    return gpu_scatter(&((struct gpu_trainer *)self)->samples, sums);
}

static enum status side_sums(struct trainer *self, const double *weights, struct side_sums *sums) {
    return gpu_side_sums(&((struct gpu_trainer *)self)->samples, weights, sums);
}

/* Another thread than the one that opened the trainer may ask for activations. */
static enum status project(struct trainer *self, const double *weights, int64_t first,
                           int64_t count, double *values) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    CUDA_TRY(self->cx, cudaSetDevice(gpu->card));
    return gpu_project(&gpu->samples, weights, first, count, values);
}

static enum status describe_components(struct trainer *self,
                                       const struct time_courses *components) {
    return gpu_describe_time_courses(&((struct gpu_trainer *)self)->samples, components);
}

static enum status score_products(struct trainer *self, const struct score_rule *rule,
                                  double *sums) {
    return gpu_score_products(&((struct gpu_trainer *)self)->samples, rule, sums);
}

static int64_t device_bytes(const struct trainer *self) {
    return ((const struct gpu_trainer *)self)->lane.device_bytes;
}

static void close_trainer(struct trainer *self) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    (void)cudaSetDevice(gpu->card);
    if (gpu->engine && gpu->engine->stop)
        gpu->engine->stop(gpu);
    feed_stop(gpu);
    density_stop(gpu);
    lane_close(&gpu->lane);
}

static const struct trainer_ops trainer_ops = {
    .resample = resample,
    .scatter = scatter_components,
    .side_sums = side_sums,
    .project = project,
    .describe = describe_components,
    .score_products = score_products,
    .open_signals = gpu_open_signals,
    .run_network = gpu_run_network,
    .plan_infomax = gpu_plan_infomax,
    .infomax_pass = gpu_infomax_pass,
    .plan_density = gpu_plan_density,
    .begin_density = gpu_begin_density,
    .end_density = gpu_end_density,
    .roughness = gpu_roughness,
    .plan_rough_density = gpu_plan_rough_density,
    .begin_rough_density = gpu_begin_rough_density,
    .open_algebra = gpu_open_algebra,
    .plan_amica = gpu_plan_amica,
    .leave_out = gpu_leave_out,
    .histograms = gpu_histograms,
    .scores = gpu_scores,
    .log_densities = gpu_log_densities,
    .device_bytes = device_bytes,
    .close = close_trainer,
};

static enum status open_trainer(const struct dataset *self, struct context *cx,
                                const struct options *options, struct trainer **trainer) {
    const struct gpu_dataset *dataset = (const struct gpu_dataset *)self;
    const struct device_samples held = dataset->samples.held;
    struct gpu_trainer *gpu = context_alloc(cx, 1, sizeof *gpu);
    if (!gpu)
        return FAIL_MEMORY(cx);
    *gpu = (struct gpu_trainer){
        .base = {&trainer_ops, cx, .samples = self->samples, .width = self->width,
                 .map = self->map},
        .card = dataset->card,
        .limits = dataset->limits,
        .has_fast_doubles = dataset->has_fast_doubles,
        .has_tensor_doubles = dataset->has_tensor_doubles,
        .works_narrow = held.narrow && !dataset->has_tensor_doubles,
        .lane = {.cx = cx},
        .memory =
            plan_memory(options, &(struct data){.channels = held.pitch, .samples = held.count},
                        dataset->free_bytes),
        .data = held,
        .requested_engine = options->engine,
        .shares_card = options->workload.shares_card,
    };
    if (gpu->memory.streams && !dataset->streams) {
        /* The plan counted on room that the samples take. */
        gpu->memory.sorted_at_once = smaller(gpu->memory.sorted_at_once, 1);
        gpu->memory.keeps_halves = false;
    }
    gpu->memory.streams = dataset->streams;
    gpu->base.can_sort = gpu->memory.sorted_at_once > 0;
    gpu->samples = (struct gpu_samples){&gpu->lane, held, dataset->streams, gpu->works_narrow,
                                        .sorted_at_once = gpu->memory.sorted_at_once};
    *trainer = &gpu->base;
    enum status status = lane_open(&gpu->lane, gpu->card);
    if (status == STATUS_OK)
        status = gpu_samples_start(&gpu->samples);
    if (status != STATUS_OK)
        close_trainer(&gpu->base);
    return status;
}

static enum status load(struct dataset *self, const struct data *data, double *mean) {
    struct gpu_dataset *gpu = (struct gpu_dataset *)self;
    struct gpu_store *store = gpu->store;
    if (gpu->owns_store)
        TRY(store->base.ops->take(&store->base, data));
    TRY(lane_finish(store->lane));
    gpu->samples.held = samples_from(store->rows.samples, 0, self->samples);
    gpu->samples.streams = store->rows.streams;
    gpu->mean = mean;
    return gpu_centre(&gpu->samples, mean);
}

static enum status scatter_channels(struct dataset *self, double *sums) {
    return gpu_scatter(&((struct gpu_dataset *)self)->samples, sums);
}

static enum status describe_channels(struct dataset *self, const struct time_courses *channels) {
    return gpu_describe_time_courses(&((struct gpu_dataset *)self)->samples, channels);
}

static void let_go_of_store(struct gpu_dataset *gpu) {
    if (gpu->owns_store)
        gpu->store->base.ops->close(&gpu->store->base);
    gpu->owns_store = false;
    gpu->store = NULL;
}

static void finish_dataset(struct gpu_dataset *gpu, struct sphering_map map, int64_t width) {
    let_go_of_store(gpu);
    lane_free_since(&gpu->lane, gpu->lasting);
    gpu->samples.held.width = (int)width;
    gpu->base.map = map;
    gpu->base.width = width;
    gpu->base.device_bytes = gpu->lane.device_bytes;
}

static enum status transform(struct dataset *self, const double *matrix, int64_t rows) {
    struct gpu_dataset *gpu = (struct gpu_dataset *)self;
    gpu->sphered.width = (int)rows;
    TRY(lane_copy(&gpu->lane, gpu->samples.offsets, gpu->mean, DOUBLES(self->width)));
    TRY(gpu_transform(&gpu->samples, matrix, gpu->sphered, gpu->streams));
    finish_dataset(gpu, (struct sphering_map){matrix, self->width}, rows);
    return STATUS_OK;
}

static void close_dataset(struct dataset *self) {
    struct gpu_dataset *gpu = (struct gpu_dataset *)self;
    (void)cudaSetDevice(gpu->card);
    let_go_of_store(gpu);
    lane_close(&gpu->lane);
}

static enum status copy_dataset(const struct dataset *self, struct context *cx,
                                const struct gpu_facts *facts, int card,
                                const struct options *options, struct dataset **copy) {
    const struct device_samples from = ((const struct gpu_dataset *)self)->samples.held;
    const struct data shape = {self->map.channels, self->samples, .element_bytes = sizeof(float)};
    TRY(gpu_dataset_open(cx, facts, card, options, &shape, copy));
    struct gpu_dataset *gpu = (struct gpu_dataset *)*copy;
    enum status status =
        lane_copy(&gpu->lane, gpu->sphered.values, from.values, samples_bytes(from));
    if (status == STATUS_OK)
        status = lane_finish(&gpu->lane);
    if (status == STATUS_OK)
        finish_dataset(gpu, self->map, self->width);
    else
        close_dataset(*copy);
    return status;
}

static const struct dataset_ops dataset_ops = {
    .load = load,
    .scatter = scatter_channels,
    .describe = describe_channels,
    .transform = transform,
    .copy = copy_dataset,
    .open_trainer = open_trainer,
    .close = close_dataset,
};

/* The store set it aside before it was known how many samples and channels would be kept. */
static enum status take_over_memory(struct gpu_dataset *gpu, const struct data *shape) {
    const struct placed_samples home = gpu->store->home;
    TRY(lane_finish(gpu->store->lane));
    lane_take_over(&gpu->lane, gpu->store->lane, home.samples.values);
    gpu->lasting = gpu->lane.owned;
    gpu->streams = home.streams;
    gpu->sphered = samples_from(home.samples, 0, shape->samples);
    gpu->sphered.width = (int)shape->channels;
    gpu->sphered.pitch = whole_vectors(shape->channels, home.samples.narrow);
    if (!home.streams)
        gpu->free_bytes -= (int64_t)(samples_bytes(home.samples) - samples_bytes(gpu->sphered));
    return STATUS_OK;
}

static enum status start_dataset(struct gpu_dataset *gpu, const struct gpu_facts *facts,
                                 const struct options *options, const struct data *shape) {
    struct context *cx = gpu->lane.cx;
    TRY(lane_open(&gpu->lane, gpu->card));
    CUDA_TRY(cx, card_limits_find(&gpu->limits));
    if (!gpu->has_fast_doubles && options->precision != PRECISION_MIXED)
        context_log(cx, "This GPU is slow in double; 'precision auto' or 'precision mixed' gives "
                        "the same quality sooner");
    if (!gpu->store) {
        struct store *own;
        TRY(gpu_store_open(cx, facts, gpu->card, options, shape, &own));
        gpu->store = (struct gpu_store *)own;
        gpu->owns_store = true;
    }
    TRY(take_over_memory(gpu, shape));
    int64_t sorted_at_once = plan_memory(options, shape, gpu->free_bytes).sorted_at_once;
    gpu->base.can_sort = sorted_at_once > 0;
    gpu->samples = (struct gpu_samples){&gpu->lane, gpu->sphered, gpu->streams,
                                        .sorted_at_once = sorted_at_once};
    return gpu_samples_start(&gpu->samples);
}

enum status gpu_dataset_open(struct context *cx, const struct gpu_facts *facts, int card,
                             const struct options *options, const struct data *shape,
                             struct dataset **dataset) {
    struct gpu_dataset *gpu = context_alloc(cx, 1, sizeof *gpu);
    const char *name = context_format(cx, "GPU %d (%s)", card, facts->cards[card].name);
    if (!gpu || !name)
        return FAIL_MEMORY(cx);
    *gpu = (struct gpu_dataset){
        .base = {&dataset_ops, name, .on_gpu = true, .samples = shape->samples,
                 .width = shape->channels},
        .card = card,
        .has_fast_doubles = gpu_has_fast_doubles(&facts->cards[card]),
        .has_tensor_doubles = gpu_has_tensor_doubles(&facts->cards[card]),
        .free_bytes = facts->cards[card].free_bytes,
        .lane = {.cx = cx},
        .store = gpu_store_of(shape),
    };
    enum status status = start_dataset(gpu, facts, options, shape);
    if (status != STATUS_OK)
        close_dataset(&gpu->base);
    *dataset = &gpu->base;
    return status;
}
