/* The operations on all samples. Each goes through them in chunks of centred doubles, wherever and
 * however they are held; that also keeps each launch short on a GPU that drives a display. */
#include "cuda/runtime/gpu_backend.h"

_Static_assert(sizeof(struct side_sums) == DOUBLES(SIDE_SUM_COUNT), "the kernel writes doubles");

#define FOR_EACH_CHUNK(gpu, first)                                                                 \
    for (int64_t first = 0; (first) < (gpu)->data.count; (first) += (gpu)->chunk_samples)

static enum status copy(struct gpu_backend *gpu, void *to, const void *from, size_t bytes) {
    CUDA_TRY(gpu->base.cx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->stream));
    return STATUS_OK;
}

static enum status finish(struct gpu_backend *gpu) {
    CUDA_TRY(gpu->base.cx, cudaStreamSynchronize(gpu->stream));
    return STATUS_OK;
}

/* Up to `most` samples of the recording or the data, where kernels can read them. */
static enum status reach(struct gpu_backend *gpu, int64_t first, int64_t most,
                         struct device_samples *samples) {
    *samples = samples_from(gpu->source.values ? gpu->source : gpu->data, first, most);
    if (gpu->source.values) {
        TRY(copy(gpu, gpu->spare_chunk, samples->values,
                 (size_t)(samples->count * samples->pitch) * real_bytes(samples->narrow)));
        samples->values = gpu->spare_chunk;
    }
    return STATUS_OK;
}

static enum status fetch(struct gpu_backend *gpu, int64_t first, int64_t most,
                         struct device_samples *chunk) {
    struct device_samples held;
    TRY(reach(gpu, first, most < gpu->chunk_samples ? most : gpu->chunk_samples, &held));
    *chunk = (struct device_samples){gpu->chunk, held.count, held.width, held.width, false};
    CUDA_TRY(gpu->base.cx, launch_convert(held, *chunk, gpu->offsets, gpu->stream));
    return STATUS_OK;
}

typedef cudaError_t add_function(struct device_samples chunk, double *parts, cudaStream_t stream);

static enum status sum_over_chunks(struct gpu_backend *gpu, add_function *add, int parts,
                                   int64_t length, double *sums) {
    struct context *cx = gpu->base.cx;
    CUDA_TRY(cx, cudaMemsetAsync(gpu->parts, 0, DOUBLES(parts * length), gpu->stream));
    FOR_EACH_CHUNK(gpu, first) {
        struct device_samples chunk;
        TRY(fetch(gpu, first, gpu->chunk_samples, &chunk));
        CUDA_TRY(cx, add(chunk, gpu->parts, gpu->stream));
    }
    CUDA_TRY(cx, launch_add_parts(gpu->parts, false, parts, length, gpu->matrix, gpu->stream));
    TRY(copy(gpu, sums, gpu->matrix, DOUBLES(length)));
    return finish(gpu);
}

static enum status upload(struct gpu_backend *gpu) {
    FOR_EACH_CHUNK(gpu, first) {
        struct device_samples stored;
        TRY(reach(gpu, first, gpu->chunk_samples, &stored));
        CUDA_TRY(gpu->base.cx, launch_convert(stored, samples_from(gpu->data, first, stored.count),
                                              NULL, gpu->stream));
    }
    gpu->source.values = NULL;
    return STATUS_OK;
}

/* Nothing is rounded before it is sphered: the mean is subtracted as chunks are fetched, and
 * doubles that the data could not hold are fetched from the recording. */
enum status gpu_load(struct backend *self, const struct data *source, double *mean) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    gpu->source = gpu->data;
    gpu->source.values = (void *)source->values;
    gpu->source.narrow = source->element_bytes == sizeof(float);
    if (gpu->source.narrow || !gpu->data.narrow)
        TRY(upload(gpu));
    TRY(sum_over_chunks(gpu, launch_add_columns, COLUMN_PARTS, self->width, mean));
    for (int64_t i = 0; i < self->width; i++)
        mean[i] /= (double)self->samples;
    TRY(device_alloc(gpu, &gpu->offsets, DOUBLES(self->width)));
    return copy(gpu, gpu->offsets, mean, DOUBLES(self->width));
}

enum status gpu_scatter(struct backend *self, double *sums) {
    return sum_over_chunks((struct gpu_backend *)self, launch_add_scatter,
                           scatter_parts((int)self->width), self->width * self->width, sums);
}

enum status gpu_side_sums(struct backend *self, struct side_sums *sums) {
    return sum_over_chunks((struct gpu_backend *)self, launch_add_sides, COLUMN_PARTS,
                           SIDE_SUM_COUNT * self->width, (double *)sums);
}

enum status gpu_transform(struct backend *self, const double *matrix, int64_t rows) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    if (gpu->feed.stream) /* it may be gathering for a pass that never came */
        CUDA_TRY(self->cx, cudaStreamSynchronize(gpu->feed.stream));
    TRY(copy(gpu, gpu->matrix, matrix, DOUBLES(rows * self->width)));
    FOR_EACH_CHUNK(gpu, first) {
        struct device_samples chunk;
        TRY(fetch(gpu, first, gpu->chunk_samples, &chunk));
        struct device_samples mapped = {gpu->spare_chunk, chunk.count, (int)rows, (int)rows, false};
        CUDA_TRY(self->cx,
                 launch_transform(chunk, gpu->matrix, (int)rows, gpu->spare_chunk, gpu->stream));
        CUDA_TRY(self->cx, launch_convert(mapped, samples_from(gpu->data, first, chunk.count), NULL,
                                          gpu->stream));
    }
    gpu->source.values = gpu->offsets = NULL;
    self->width = gpu->data.width = (int)rows;
    return finish(gpu);
}

enum status gpu_read(struct backend *self, int64_t first, int64_t count, double *values) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    struct device_samples chunk;
    for (int64_t done = 0; done < count; done += chunk.count) {
        TRY(fetch(gpu, first + done, count - done, &chunk));
        TRY(copy(gpu, values + done * chunk.width, chunk.values,
                 DOUBLES(chunk.count * chunk.width)));
    }
    return finish(gpu);
}
