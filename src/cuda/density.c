/* The sums over all samples that Picard needs. Each chunk is read from the data once, and one
 * kernel between two cuBLAS calls forms all its terms. */
#include "blas.h"

#include <string.h>

struct density {
    struct cublas cublas;
    struct density_chunk chunk;
    int parts;           /* each product is split over the samples, to fill the GPU */
    void *weights;       /* padded x padded */
    void *product_parts; /* 2 x parts x padded x padded */
    double *column_parts, *sums;
    double *fetched; /* pinned copy of `sums`: two padded matrices, then two padded rows */
};

int density_parts(int padded) {
    return (int)divide_up(scatter_parts(padded), 2);
}

int density_chunk_samples(int padded, int64_t samples) {
    int64_t step = (int64_t)density_parts(padded) * DENSITY_SAMPLES;
    int64_t chunks = divide_up(samples * padded, DENSITY_CHUNK_VALUES);
    return (int)(divide_up(divide_up(samples, chunks), step) * step);
}

static size_t sum_bytes(const struct density *density) {
    return DOUBLES(density->chunk.padded) * 2 * (size_t)(density->chunk.padded + 1);
}

static size_t column_part_bytes(const struct density_chunk *chunk) {
    return DOUBLES(chunk->padded) * 2 * (size_t)(chunk->samples / DENSITY_SAMPLES);
}

enum status gpu_plan_density(struct backend *self) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    struct density *density = gpu->density = context_alloc(self->cx, 1, sizeof *density);
    if (!density)
        return FAIL_MEMORY(self->cx);
    struct density_chunk *chunk = &density->chunk;
    chunk->padded = (int)whole_tiles(self->width);
    chunk->samples = density_chunk_samples(chunk->padded, self->samples);
    chunk->narrow = gpu->works_narrow;
    density->parts = density_parts(chunk->padded);
    self->engine = "cublas";

    size_t row = real_bytes(chunk->narrow) * (size_t)chunk->padded;
    size_t matrix = row * (size_t)chunk->padded;
    TRY(device_alloc(gpu, &chunk->left, 2 * row * (size_t)chunk->samples));
    TRY(device_alloc(gpu, &chunk->right, 2 * row * (size_t)chunk->samples));
    TRY(device_alloc(gpu, &density->weights, matrix));
    TRY(device_alloc(gpu, &density->product_parts, 2 * matrix * (size_t)density->parts));
    TRY(device_alloc(gpu, &density->column_parts, column_part_bytes(chunk)));
    TRY(device_alloc(gpu, &density->sums, sum_bytes(density)));
    TRY(pinned_alloc(gpu, &density->fetched, sum_bytes(density)));
    return cublas_start(gpu, &density->cublas, gpu->stream, chunk->narrow);
}

static enum status send_weights(struct gpu_backend *gpu, const double *weights) {
    const struct density *density = gpu->density;
    int n = gpu->data.width;
    struct device_samples dense = {gpu->matrix, n, n, n, false};
    struct device_samples padded = {density->weights, n, n, density->chunk.padded,
                                    density->chunk.narrow};
    CUDA_TRY(gpu->base.cx, cudaMemcpyAsync(gpu->matrix, weights, DOUBLES(n) * (size_t)n,
                                           cudaMemcpyHostToDevice, gpu->stream));
    CUDA_TRY(gpu->base.cx, launch_convert(dense, padded, NULL, gpu->stream));
    return STATUS_OK;
}

/* The samples lie where their tanh will. Rows past the last sample get zeros there, which keeps
 * them out of the products. */
static enum status add_chunk(struct gpu_backend *gpu, int64_t first) {
    struct context *cx = gpu->base.cx;
    const struct density *density = gpu->density;
    const struct density_chunk *chunk = &density->chunk;
    int n = chunk->padded;
    struct device_samples samples = samples_from(gpu->data, first, chunk->samples);
    struct device_samples packed = {chunk->left, samples.count, samples.width, n, chunk->narrow};
    CUDA_TRY(cx, launch_convert(samples, packed, NULL, gpu->stream));
    TRY(cublas_multiply(&density->cublas, chunk->right, (struct cublas_matrix){chunk->left, n},
                        (struct cublas_matrix){density->weights, n}, true, chunk->samples, n, n));
    CUDA_TRY(cx, launch_density(*chunk, (int)samples.count, density->column_parts, gpu->stream));
    return cublas_sum_outer(&density->cublas, density->product_parts, chunk->left, chunk->right, n,
                            chunk->samples / density->parts, 2 * density->parts, first > 0);
}

static enum status fetch_sums(struct gpu_backend *gpu) {
    struct context *cx = gpu->base.cx;
    const struct density *density = gpu->density;
    const struct density_chunk *chunk = &density->chunk;
    int64_t size = (int64_t)chunk->padded * chunk->padded;
    for (int64_t k = 0; k < 2; k++)
        CUDA_TRY(cx,
                 launch_add_parts(
                     real_at(density->product_parts, k * density->parts * size, chunk->narrow),
                     chunk->narrow, density->parts, size, density->sums + k * size, gpu->stream));
    CUDA_TRY(cx,
             launch_add_parts(density->column_parts, false, chunk->samples / DENSITY_SAMPLES,
                              2 * (int64_t)chunk->padded, density->sums + 2 * size, gpu->stream));
    CUDA_TRY(cx, cudaMemcpyAsync(density->fetched, density->sums, sum_bytes(density),
                                 cudaMemcpyDeviceToHost, gpu->stream));
    CUDA_TRY(cx, cudaStreamSynchronize(gpu->stream));
    return STATUS_OK;
}

enum status gpu_density(struct backend *self, const double *weights, struct density_sums *sums) {
    struct gpu_backend *gpu = (struct gpu_backend *)self;
    const struct density *density = gpu->density;
    TRY(send_weights(gpu, weights));
    CUDA_TRY(self->cx, cudaMemsetAsync(density->column_parts, 0, column_part_bytes(&density->chunk),
                                       gpu->stream));
    for (int64_t first = 0; first < self->samples; first += density->chunk.samples)
        TRY(add_chunk(gpu, first));
    TRY(fetch_sums(gpu));

    int64_t n = self->width, padded = density->chunk.padded;
    for (int64_t i = 0; i < n; i++) {
        memcpy(sums->tanh_by_value + i * n, density->fetched + i * padded, DOUBLES(n));
        memcpy(sums->slope_by_square + i * n, density->fetched + (padded + i) * padded, DOUBLES(n));
    }
    memcpy(sums->log_cosh, density->fetched + 2 * padded * padded, DOUBLES(n));
    memcpy(sums->slope, density->fetched + (2 * padded + 1) * padded, DOUBLES(n));
    return STATUS_OK;
}

void density_stop(struct gpu_backend *gpu) {
    if (gpu->density)
        cublas_stop(&gpu->density->cublas);
}
