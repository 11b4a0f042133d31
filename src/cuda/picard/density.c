/* The sums over all samples that Picard needs. Past the width of the fused kernel they go by
 * chunks, each read from the data once: in bands, by two kernels of ours, or else by one between
 * two cuBLAS calls. */
#include "cuda/picard/workspace.h"

#include <string.h>

enum {
    CUBLAS_CHUNK_VALUES = 1 << 20,
    BAND_CHUNK_VALUES = 3 << 19, /* one piece for each warp of 128 multiprocessors */
    MOST_ROUNDS = 4,             /* of such pieces in a chunk */
    LEAST_CHUNKS = 20,           /* where they are of several rounds */
    WARP_SAMPLES = MOST_PANELS * SQUARE,
};

static int cublas_parts(int padded) {
    return (int)divide_up(scatter_parts(padded), 2);
}

static int even_chunk(int padded, int64_t samples, int64_t most_values, int64_t step) {
    int64_t chunks = divide_up(samples * padded, most_values);
    return (int)(divide_up(divide_up(samples, chunks), step) * step);
}

static int cublas_chunk(int padded, int64_t samples) {
    return even_chunk(padded, samples, CUBLAS_CHUNK_VALUES,
                      (int64_t)cublas_parts(padded) * DENSITY_SAMPLES);
}

/* Longer chunks save launches and sums of parts, but must stay small beside the samples. */
static int64_t most_band_values(int64_t padded, int64_t samples) {
    int64_t rounds = padded * samples / BAND_CHUNK_VALUES / LEAST_CHUNKS;
    return larger(1, smaller(rounds, MOST_ROUNDS)) * BAND_CHUNK_VALUES;
}

/* Infomax sums only to judge its result, and has planned no room for long chunks. */
static int band_chunk(const struct gpu_trainer *gpu, struct band_grid grid) {
    int padded = grid.bands * BAND;
    int64_t round = (int64_t)padded * WARP_SAMPLES * BAND_WARPS * grid.ranks;
    int64_t most = gpu->engine ? BAND_CHUNK_VALUES : most_band_values(padded, gpu->base.samples);
    if (most > round)
        most = smaller(most / round, MOST_ROUNDS) * round;
    return even_chunk(padded, gpu->base.samples, most, WARP_SAMPLES);
}

int64_t density_chunk_bytes(int64_t width, int64_t samples) {
    int64_t tiled = whole_tiles(width), banded = divide_up(width, BAND) * BAND;
    int64_t most_in_bands =
        smaller(most_band_values(banded, samples), banded * samples) + banded * WARP_SAMPLES;
    return (int64_t)DOUBLES(
        larger(4 * tiled * cublas_chunk((int)tiled, samples), 3 * most_in_bands));
}

static size_t sum_bytes(const struct density *density) {
    return DOUBLES(density->chunk.padded) * 2 * (size_t)(density->chunk.padded + 1);
}

static size_t column_part_bytes(const struct density *density) {
    return DOUBLES(density->chunk.padded) * 2 * (size_t)density->column_part_count;
}

static size_t chunk_bytes(const struct density_chunk *chunk) {
    return real_bytes(chunk->narrow) * (size_t)chunk->padded * (size_t)chunk->samples;
}

/* The kernels read each sample several times. */
static bool reads_in_place(const struct gpu_trainer *gpu) {
    return !gpu->memory.streams && gpu->data.narrow == gpu->density->chunk.narrow;
}

static enum status start_bands(struct gpu_trainer *gpu) {
    struct density *density = gpu->density;
    struct density_chunk *chunk = &density->chunk;
    struct band_grid grid = gpu_band_grid(gpu);
    chunk->padded = grid.bands * BAND;
    chunk->samples = band_chunk(gpu, grid);
    chunk->parts =
        (int)larger(1, BAND_WARPS * gpu->limits.multiprocessors / (grid.bands * grid.bands));
    density->column_part_count = projection_parts(grid);
    TRY(device_alloc(&gpu->lane, &chunk->left, chunk_bytes(chunk)));
    TRY(device_alloc(&gpu->lane, &chunk->right, chunk_bytes(chunk)));
    return reads_in_place(gpu) ? STATUS_OK
                               : device_alloc(&gpu->lane, &density->packed, chunk_bytes(chunk));
}

static enum status start_cublas(struct gpu_trainer *gpu) {
    struct density *density = gpu->density;
    struct density_chunk *chunk = &density->chunk;
    chunk->narrow = gpu->works_narrow;
    chunk->in_float = false;
    chunk->padded = (int)whole_tiles(gpu->base.width);
    chunk->samples = cublas_chunk(chunk->padded, gpu->base.samples);
    chunk->parts = cublas_parts(chunk->padded);
    density->column_part_count = chunk->samples / DENSITY_SAMPLES;
    TRY(device_alloc(&gpu->lane, &chunk->left, 2 * chunk_bytes(chunk)));
    TRY(device_alloc(&gpu->lane, &chunk->right, 2 * chunk_bytes(chunk)));
    return cublas_start(gpu, &density->cublas, gpu->lane.stream, chunk->narrow);
}

static int weight_index(const struct density *density, int row, int column) {
    int padded = density->chunk.padded;
    return !density->in_bands        ? row * padded + column
           : density->chunk.in_float ? float_index(row, column, padded)
                                     : left_index(row, column, padded);
}

enum status density_plan_chunks(struct gpu_trainer *gpu) {
    struct trainer *self = &gpu->base;
    if (gpu->density)
        return STATUS_OK;
    struct density *density = gpu->density = context_alloc(self->cx, 1, sizeof *density);
    if (!density)
        return FAIL_MEMORY(self->cx);
    struct density_chunk *chunk = &density->chunk;

    chunk->narrow = gpu->data.narrow || gpu->works_narrow;
    chunk->in_float = gpu->works_narrow;
    if ((gpu->has_tensor_doubles || gpu->works_narrow) && self->width <= BAND_MOST_COMPONENTS &&
        gpu_band_grid(gpu).ranks > 0)
        CUDA_TRY(self->cx, density_bands_prepare(*chunk, &density->in_bands));
    TRY(density->in_bands ? start_bands(gpu) : start_cublas(gpu));

    density->column_places = context_alloc(self->cx, self->width, sizeof(int));
    density->host_weights = context_doubles(self->cx, self->width * self->width);
    if (self->cx->arena.exhausted)
        return FAIL_MEMORY(self->cx);
    for (int j = 0; j < self->width; j++)
        density->column_places[j] = weight_index(density, 0, j);

    size_t matrix = (size_t)chunk->padded * (size_t)chunk->padded;
    TRY(device_alloc(&gpu->lane, &chunk->weights, real_bytes(gpu->works_narrow) * matrix));
    TRY(device_alloc(&gpu->lane, &chunk->product_parts,
                     2 * real_bytes(chunk->narrow) * matrix * (size_t)chunk->parts));
    TRY(device_alloc(&gpu->lane, &chunk->column_parts, column_part_bytes(density)));
    TRY(device_alloc(&gpu->lane, &density->sums, sum_bytes(density)));
    return pinned_alloc(&gpu->lane, &density->mirror, sum_bytes(density));
}

/* The mirror is free until the sums come back. */
enum status density_send_weights(struct gpu_trainer *gpu, const double *weights) {
    const struct density *density = gpu->density;
    const struct density_chunk *chunk = &density->chunk;
    int n = gpu->data.width, padded = chunk->padded;
    bool narrow = gpu->works_narrow;
    size_t bytes = real_bytes(narrow) * (size_t)padded * (size_t)padded;
    if (n < padded)
        memset(density->mirror, 0, bytes);
    for (int i = 0; i < n; i++) {
        void *row = real_at(density->mirror, weight_index(density, i, 0), narrow);
        for (int j = 0; j < n; j++)
            if (narrow)
                ((float *)row)[density->column_places[j]] = (float)weights[i * n + j];
            else
                ((double *)row)[density->column_places[j]] = weights[i * n + j];
    }
    CUDA_TRY(gpu->base.cx, cudaMemcpyAsync(chunk->weights, density->mirror, bytes,
                                           cudaMemcpyHostToDevice, gpu->lane.stream));
    return STATUS_OK;
}

static enum status pack(struct gpu_trainer *gpu, struct device_samples *samples, void *to,
                        bool narrow) {
    struct device_samples packed = {to, samples->count, samples->width, gpu->density->chunk.padded,
                                    .narrow = narrow};
    CUDA_TRY(gpu->base.cx, launch_convert(*samples, packed, NULL, gpu->lane.stream));
    *samples = packed;
    return STATUS_OK;
}

enum status density_reach(struct gpu_trainer *gpu, struct device_samples *samples) {
    return reads_in_place(gpu)
               ? STATUS_OK
               : pack(gpu, samples, gpu->density->packed, gpu->density->chunk.narrow);
}

/* The samples lie where the left factors will. */
enum status density_project_on_cublas(struct gpu_trainer *gpu, struct device_samples samples) {
    const struct density_chunk *chunk = &gpu->density->chunk;
    int n = chunk->padded;
    TRY(pack(gpu, &samples, chunk->left, chunk->narrow));
    return cublas_multiply(&gpu->density->cublas, chunk->right,
                           (struct device_matrix){chunk->left, n},
                           (struct device_matrix){chunk->weights, n}, true, chunk->samples, n, n);
}

/* cuBLAS takes the whole chunk, so a factor must be zero past the last sample. */
enum status density_add_products(struct gpu_trainer *gpu, struct density_chunk chunk, int count,
                                 bool adds) {
    if (!gpu->density->in_bands)
        return cublas_sum_outer(&gpu->density->cublas, chunk.product_parts, chunk.left, chunk.right,
                                chunk.padded, chunk.samples / chunk.parts, 2 * chunk.parts, adds);
    CUDA_TRY(gpu->base.cx, launch_density_products(chunk, count, adds, gpu->lane.stream));
    return STATUS_OK;
}

static enum status send_sums_back(struct gpu_trainer *gpu, struct density_chunk chunk) {
    const struct density *density = gpu->density;
    int64_t size = (int64_t)chunk.padded * chunk.padded;
    for (int64_t k = 0; k < 2; k++)
        CUDA_TRY(gpu->base.cx,
                 launch_add_parts(
                     real_at(chunk.product_parts, k * chunk.parts * size, chunk.narrow),
                     chunk.narrow, chunk.parts, size, density->sums + k * size, gpu->lane.stream));
    return lane_copy(&gpu->lane, density->mirror, density->sums, sum_bytes(density));
}

static enum status await_products(struct gpu_trainer *gpu, const double *mirror, int64_t padded,
                                  double *first, double *second) {
    int64_t n = gpu->base.width;
    for (int64_t k = 0; k < 2 && gpu->algebra; k++)
        CUDA_TRY(gpu->base.cx,
                 cudaMemcpy2DAsync(k ? second : first, DOUBLES(n),
                                   gpu->density->sums + k * padded * padded, DOUBLES(padded),
                                   DOUBLES(n), (size_t)n, cudaMemcpyDefault, gpu->lane.stream));
    TRY(lane_finish(&gpu->lane));
    for (int64_t i = 0; i < n && !gpu->algebra; i++) {
        memcpy(first + i * n, mirror + i * padded, DOUBLES(n));
        memcpy(second + i * n, mirror + (padded + i) * padded, DOUBLES(n));
    }
    return STATUS_OK;
}

enum status density_fetch_products(struct gpu_trainer *gpu, struct density_chunk chunk,
                                   double *first, double *second) {
    TRY(send_sums_back(gpu, chunk));
    return await_products(gpu, gpu->density->mirror, chunk.padded, first, second);
}

static enum status add_chunk(struct gpu_trainer *gpu, struct device_samples samples, bool adds) {
    struct context *cx = gpu->base.cx;
    struct density_chunk chunk = gpu->density->chunk;
    if (gpu->density->in_bands) {
        TRY(density_reach(gpu, &samples));
        CUDA_TRY(cx, launch_density_projection(chunk, gpu_band_grid(gpu), samples, adds,
                                               gpu->lane.stream));
    } else {
        TRY(density_project_on_cublas(gpu, samples));
        CUDA_TRY(cx, launch_density(chunk, (int)samples.count, adds, gpu->lane.stream));
    }
    return density_add_products(gpu, chunk, (int)samples.count, adds);
}

enum status gpu_plan_density(struct trainer *self) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    self->engine = "cublas"; /* the reports' name for Picard on any GPU */
    if (!gpu->fused_density && !gpu->density)
        TRY(fused_density_plan(gpu));
    return gpu->fused_density ? STATUS_OK : density_plan_chunks(gpu);
}

enum status gpu_begin_density(struct trainer *self, const double *weights) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    if (gpu->fused_density)
        return fused_density_begin(gpu, weights);
    const struct density *density = gpu->density;
    struct density_chunk chunk = density->chunk;
    int64_t padded = chunk.padded, first_pair = 2 * padded * padded;
    if (gpu->algebra) {
        TRY(lane_copy(&gpu->lane, density->host_weights, weights,
                      DOUBLES(self->width * self->width)));
        TRY(lane_finish(&gpu->lane));
        weights = density->host_weights;
    }
    TRY(density_send_weights(gpu, weights));
    for (int64_t first = 0; first < self->samples; first += chunk.samples)
        TRY(add_chunk(gpu, samples_from(gpu->data, first, chunk.samples), first > 0));
    CUDA_TRY(self->cx,
             launch_add_parts(chunk.column_parts, chunk.in_float, density->column_part_count,
                              2 * padded, density->sums + first_pair, gpu->lane.stream));
    return send_sums_back(gpu, chunk);
}

enum status gpu_end_density(struct trainer *self, struct density_sums *sums) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    if (gpu->sums_are_rough)
        return rough_density_end(gpu, sums);
    const struct fused_density *fused = gpu->fused_density;
    const double *mirror = fused ? fused->mirror : gpu->density->mirror;
    int64_t padded = fused ? fused->padded : gpu->density->chunk.padded;
    const double *pairs = mirror + 2 * padded * padded;
    TRY(await_products(gpu, mirror, padded, sums->tanh_by_value, sums->slope_by_square));
    for (int64_t i = 0; i < self->width; i++) {
        sums->log_cosh[i] = pairs[2 * i];
        sums->slope[i] = pairs[2 * i + 1];
    }
    return STATUS_OK;
}

void density_stop(struct gpu_trainer *gpu) {
    rough_density_stop(gpu);
    if (gpu->density)
        cublas_stop(&gpu->density->cublas);
}
