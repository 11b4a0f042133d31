/* Opens and closes the CUDA back end. */
#include "cuda/runtime/gpu_backend.h"

#include "base/linalg.h"

static void close_backend(struct backend *self) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    if (gpu->engine)
        gpu->engine->stop(gpu);
    feed_stop(gpu);
    density_stop(gpu);
    device_free_all(gpu);
    if (gpu->stream)
        (void)cudaStreamDestroy(gpu->stream);
    linalg_leave();
}

static const struct backend_ops gpu_ops = {
    .load = gpu_load,
    .scatter = gpu_scatter,
    .transform = gpu_transform,
    .plan_infomax = gpu_plan_infomax,
    .infomax_pass = gpu_infomax_pass,
    .plan_density = gpu_plan_density,
    .density = gpu_density,
    .side_sums = gpu_side_sums,
    .read = gpu_read,
    .close = close_backend,
};

static enum status claim_card(struct gpu_backend *gpu, int card, int slowdown) {
    struct context *cx = gpu->base.cx;
    int lowest, highest;
    CUDA_TRY(cx, cudaSetDevice(card));
    CUDA_TRY(cx,
             cudaDeviceGetAttribute(&gpu->multiprocessors, cudaDevAttrMultiProcessorCount, card));
    gpu->has_fast_doubles = slowdown <= 4;
    /* Where doubles are fast they run on tensor cores, and beat floats. */
    gpu->works_narrow = gpu->data.narrow && !gpu->has_fast_doubles;
    if (!gpu->has_fast_doubles && !gpu->data.narrow)
        context_log(cx,
                    "This GPU is %d times slower in double than in single precision; "
                    "'precision mixed' gives the same quality sooner",
                    slowdown);
    /* Training goes before the feed when both are ready. */
    CUDA_TRY(cx, cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    CUDA_TRY(cx, cudaStreamCreateWithPriority(&gpu->stream, cudaStreamNonBlocking, highest));
    return STATUS_OK;
}

/* Streamed samples lie in pinned host memory, which the same kernels read across the bus. */
static enum status hold_samples(struct gpu_backend *gpu, const struct options *options,
                                const struct data *shape) {
    struct context *cx = gpu->base.cx;
    size_t element = real_bytes(gpu->data.narrow);
    size_t bytes = element * (size_t)(shape->channels * shape->samples);
    if (!gpu->memory.streams)
        return device_alloc(gpu, &gpu->data.values, bytes);
    context_log(cx, "The samples take %.0f MB, more than %s, so they are streamed from the host",
                (double)bytes / 1e6, options->maxmemory ? "maxmemory leaves" : "the GPU has free");
    if (options->maxmemory && gpu->memory.sample_bytes > options->maxmemory)
        context_warn(cx,
                     "maxmemory is below the %.1f MB of sample buffers that this job needs even "
                     "when streaming; it uses those",
                     (double)gpu->memory.sample_bytes / 1e6);
    TRY(check_host_memory(cx, options, shape, element));
    if (pinned_alloc(gpu, &gpu->data.values, bytes) == STATUS_OK)
        return STATUS_OK;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : gpu_explain_no_streaming(cx, options);
}

static enum status allocate_scratch(struct gpu_backend *gpu) {
    int64_t c = gpu->data.width;
    /* Fewer components than channels have more parts. */
    int64_t scatter = c * c + (int64_t)scatter_parts(1) * SCATTER_SIDE * SCATTER_SIDE;
    gpu->chunk_samples = chunk_samples(c, gpu->data.count);
    TRY(device_alloc(gpu, &gpu->chunk, DOUBLES(gpu->chunk_samples * c)));
    TRY(device_alloc(gpu, &gpu->spare_chunk, DOUBLES(gpu->chunk_samples * c)));
    TRY(device_alloc(gpu, &gpu->matrix, DOUBLES(c * (c + SIDE_SUM_COUNT))));
    return device_alloc(gpu, &gpu->parts, DOUBLES(scatter + c * COLUMN_PARTS * SIDE_SUM_COUNT));
}

enum status gpu_backend_open(struct context *cx, const struct gpu_facts *facts, int card,
                             const struct options *options, const struct data *shape,
                             struct backend **backend) {
    struct gpu_backend *gpu = context_alloc(cx, 1, sizeof *gpu);
    const char *name = context_format(cx, "GPU %d (%s)", card, facts->cards[card].name);
    if (!gpu || !name)
        return FAIL_MEMORY(cx);
    gpu->base = (struct backend){
        .ops = &gpu_ops,
        .cx = cx,
        .device = name,
        .on_gpu = true,
        .samples = shape->samples,
        .width = shape->channels,
    };
    gpu->data =
        (struct device_samples){NULL, shape->samples, (int)shape->channels, (int)shape->channels,
                                options->precision == PRECISION_MIXED};
    gpu->requested_engine = options->engine;
    gpu->memory = plan_memory(options, shape, facts->cards[card].free_bytes);
    TRY(linalg_enter(cx));
    enum status status = claim_card(gpu, card, facts->cards[card].double_slowdown);
    if (status == STATUS_OK)
        status = hold_samples(gpu, options, shape);
    if (status == STATUS_OK)
        status = allocate_scratch(gpu);
    if (status != STATUS_OK)
        close_backend(&gpu->base);
    *backend = &gpu->base;
    return status;
}
