/* The CUDA back end's data and the operations on all of them. */
#include "gpu_backend.h"

_Static_assert(sizeof(struct side_sums) == DOUBLES(SIDE_SUM_COUNT), "the kernel writes doubles");

/* Going by chunks also keeps each launch short on a GPU that drives a display. */
static struct device_samples chunk_at(const struct gpu_backend *gpu, int64_t first) {
    struct device_samples chunk = gpu->data;
    int64_t most = CHUNK_BYTES / (int64_t)DOUBLES(chunk.pitch);
    chunk.values += first * chunk.pitch;
    chunk.count = chunk.count - first < most ? chunk.count - first : most;
    return chunk;
}

#define FOR_EACH_CHUNK(gpu, chunk, first)                                                          \
    for (int64_t first = 0; ((chunk) = chunk_at(gpu, first)).count > 0; (first) += (chunk).count)

static enum status copy(struct gpu_backend *gpu, void *to, const void *from, size_t bytes) {
    CUDA_TRY(gpu->base.cx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->stream));
    return STATUS_OK;
}

/* Leaves the sums in `matrix` as well. */
static enum status fetch_sums(struct gpu_backend *gpu, int parts, int64_t length, double *sums) {
    CUDA_TRY(gpu->base.cx, launch_add_parts(gpu->parts, parts, length, gpu->matrix, gpu->stream));
    TRY(copy(gpu, sums, gpu->matrix, DOUBLES(length)));
    CUDA_TRY(gpu->base.cx, cudaStreamSynchronize(gpu->stream));
    return STATUS_OK;
}

static enum status upload(struct gpu_backend *gpu, const struct recording *recording) {
    struct device_samples chunk;
    FOR_EACH_CHUNK(gpu, chunk, first) {
        int64_t count = chunk.count * chunk.width, start = first * chunk.width;
        if (recording->element_bytes == sizeof(double)) {
            TRY(copy(gpu, chunk.values, (const double *)recording->values + start, DOUBLES(count)));
            continue;
        }
        TRY(copy(gpu, gpu->chunk, (const float *)recording->values + start,
                 (size_t)count * sizeof(float)));
        CUDA_TRY(gpu->base.cx,
                 launch_widen((const float *)gpu->chunk, chunk.values, count, gpu->stream));
    }
    return STATUS_OK;
}

static enum status load(struct backend *self, const struct recording *recording, double *mean) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    TRY(upload(gpu, recording));
    CUDA_TRY(self->cx, launch_column_sums(gpu->data, gpu->parts, gpu->stream));
    TRY(fetch_sums(gpu, COLUMN_PARTS, self->width, mean));
    CUDA_TRY(self->cx, launch_centre(gpu->data, gpu->matrix, gpu->stream));
    for (int64_t i = 0; i < self->width; i++)
        mean[i] /= (double)self->samples;
    return STATUS_OK;
}

static enum status scatter(struct backend *self, double *sums) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    int parts = scatter_parts(gpu->data.width);
    int64_t length = self->width * self->width;
    struct device_samples chunk;
    CUDA_TRY(self->cx, cudaMemsetAsync(gpu->parts, 0, DOUBLES(parts * length), gpu->stream));
    FOR_EACH_CHUNK(gpu, chunk, first) {
        CUDA_TRY(self->cx, launch_add_scatter(chunk, gpu->parts, gpu->stream));
    }
    return fetch_sums(gpu, parts, length, sums);
}

static enum status transform(struct backend *self, const double *matrix, int64_t rows) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    struct device_samples chunk;
    if (gpu->feed.stream) /* it may be gathering for a pass that never came */
        CUDA_TRY(self->cx, cudaStreamSynchronize(gpu->feed.stream));
    TRY(copy(gpu, gpu->matrix, matrix, DOUBLES(rows * self->width)));
    FOR_EACH_CHUNK(gpu, chunk, first) {
        CUDA_TRY(self->cx,
                 launch_transform(chunk, gpu->matrix, (int)rows, gpu->chunk, gpu->stream));
        TRY(copy(gpu, chunk.values, gpu->chunk, DOUBLES(chunk.count * chunk.pitch)));
    }
    CUDA_TRY(self->cx, cudaStreamSynchronize(gpu->stream));
    self->width = gpu->data.width = (int)rows;
    return STATUS_OK;
}

static enum status side_sums(struct backend *self, struct side_sums *sums) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    CUDA_TRY(self->cx, launch_side_sums(gpu->data, gpu->parts, gpu->stream));
    return fetch_sums(gpu, COLUMN_PARTS, SIDE_SUM_COUNT * self->width, (double *)sums);
}

static enum status read_samples(struct backend *self, int64_t first, int64_t count,
                                double *values) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    const struct device_samples *data = &gpu->data;
    CUDA_TRY(self->cx,
             cudaMemcpy2DAsync(values, DOUBLES(data->width), data->values + first * data->pitch,
                               DOUBLES(data->pitch), DOUBLES(data->width), (size_t)count,
                               cudaMemcpyDefault, gpu->stream));
    CUDA_TRY(self->cx, cudaStreamSynchronize(gpu->stream));
    return STATUS_OK;
}

static void close_backend(struct backend *self) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    if (gpu->engine)
        gpu->engine->stop(gpu);
    feed_stop(gpu);
    device_free_all(gpu);
    if (gpu->stream)
        (void)cudaStreamDestroy(gpu->stream);
}

static const struct backend_ops gpu_ops = {
    .load = load,
    .scatter = scatter,
    .transform = transform,
    .plan_infomax = gpu_plan_infomax,
    .infomax_pass = gpu_infomax_pass,
    .side_sums = side_sums,
    .read = read_samples,
    .close = close_backend,
};

static enum status claim_card(struct gpu_backend *gpu, int card) {
    struct context *cx = gpu->base.cx;
    int64_t c = gpu->data.width;
    int lowest, highest; /* training goes before the feed when both are ready */
    int slowdown;
    CUDA_TRY(cx, cudaSetDevice(card));
    CUDA_TRY(cx,
             cudaDeviceGetAttribute(&slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, card));
    gpu->has_fast_doubles = slowdown <= 4;
    CUDA_TRY(cx, cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    CUDA_TRY(cx, cudaStreamCreateWithPriority(&gpu->stream, cudaStreamNonBlocking, highest));
    TRY(device_alloc(gpu, &gpu->data.values, DOUBLES(c * gpu->data.count)));
    TRY(device_alloc(gpu, &gpu->chunk, CHUNK_BYTES));
    TRY(device_alloc(gpu, &gpu->matrix, DOUBLES(c * (c + SIDE_SUM_COUNT))));
    return device_alloc(
        gpu, &gpu->parts,
        DOUBLES(c * (scatter_parts((int)c) * c + (int64_t)COLUMN_PARTS * SIDE_SUM_COUNT)));
}

enum status gpu_backend_open(struct context *cx, const struct gpu_facts *facts, int card,
                             int64_t engine, const struct recording *shape,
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
        (struct device_samples){NULL, shape->samples, (int)shape->channels, (int)shape->channels};
    gpu->requested_engine = engine;
    enum status status = claim_card(gpu, card);
    if (status != STATUS_OK)
        close_backend(&gpu->base);
    *backend = &gpu->base;
    return status;
}
