/* Picard's rough sums. From 7.5 on they are in float16. On older cards a job in double has them in
 * float32, from a second trainer that works as one in mixed precision does. */
#include "cuda/picard/half/kernels.h"
#include "cuda/picard/workspace.h"

#include <math.h>
#include <string.h>

enum {
    /* Values from which they pay: in place of slow doubles, and of any other sums. */
    LEAST_SLOW_VALUES = 1 << 21,
    LEAST_VALUES = 1 << 25,
    LEAST_WIDTH = 49, /* fewer components leave much of a tile empty */

    LEAST_THINNED_SAMPLES = 512, /* for each component */

    /* Long chunks save launches and sums of parts, but must stay small beside the samples. */
    LEAST_CHUNKS = 16,
    LEAST_CHUNK_VALUES = 1 << 22,
    MOST_CHUNK_VALUES = 1 << 26,
    CHUNK_BUFFERS = 3,
};

/* The errors of float16 average out, so its figure is divided by the root of the number of samples.
 * The errors are a few times larger, but near the optimum they hardly change from step to step. */
#define HALF_RESOLUTION 4e-4
#define FLOAT_RESOLUTION 1e-6

struct rough_density {
    struct half_sums job;
    int chunk_samples;
    char *halves;   /* of all the samples, if the memory plan keeps those; else of a chunk */
    double *mirror; /* pinned: log cosh v and the slope, then a copy of both matrices */
    struct gpu_trainer *in_float; /* in place of all the above */
};

static int64_t padded_width(int64_t width) {
    return divide_up(width, HALF_COMPONENTS) * HALF_COMPONENTS;
}

static int64_t padded_samples(int64_t samples) {
    return divide_up(samples, HALF_SAMPLES) * HALF_SAMPLES;
}

int64_t rough_copy_bytes(int64_t width, int64_t samples) {
    return width * samples < LEAST_SLOW_VALUES
               ? 0
               : HALF_BYTES * padded_width(width) * padded_samples(samples);
}

static int64_t most_chunk_samples(int64_t width, int64_t samples) {
    int64_t padded = padded_width(width);
    int64_t values =
        larger(LEAST_CHUNK_VALUES, smaller(padded * samples / LEAST_CHUNKS, MOST_CHUNK_VALUES));
    return padded_samples(smaller(samples, values / padded));
}

int64_t rough_chunk_bytes(int64_t width, int64_t samples) {
    if (width * samples < LEAST_SLOW_VALUES)
        return 0;
    return larger(density_chunk_bytes(width, samples) / 2, most_chunk_samples(width, samples) *
                                                               padded_width(width) * HALF_BYTES *
                                                               CHUNK_BUFFERS);
}

static bool has_halves(const struct gpu_trainer *gpu) {
    return gpu->limits.code >= HALF_LEAST_CODE;
}

/* The narrowest tile waits for memory instead, so fewer products would gain nothing. */
static bool waits_for_products(const struct trainer *self) {
    return self->width > HALF_COMPONENTS;
}

struct roughness gpu_roughness(const struct trainer *self) {
    const struct gpu_trainer *gpu = (const struct gpu_trainer *)self;
    int64_t values = self->width * self->samples;
    bool pays = !gpu->data.narrow && !gpu->has_fast_doubles ? values >= LEAST_SLOW_VALUES
                : has_halves(gpu) ? values >= LEAST_VALUES && self->width >= LEAST_WIDTH
                                  : values >= LEAST_VALUES && !gpu->data.narrow &&
                                        self->width > FUSED_DENSITY_WIDTH;
    if (!pays || !has_halves(gpu))
        return (struct roughness){.resolution = pays ? FLOAT_RESOLUTION : 0};
    return (struct roughness){HALF_RESOLUTION / sqrt((double)self->samples),
                              waits_for_products(self) ? HALF_BITS : 0};
}

static enum status plan_in_float(struct gpu_trainer *gpu) {
    struct context *cx = gpu->base.cx;
    struct gpu_trainer *second = gpu->rough->in_float = context_alloc(cx, 1, sizeof *second);
    if (!second)
        return FAIL_MEMORY(cx);
    *second = (struct gpu_trainer){gpu->base,          gpu->card,
                                   gpu->limits,        .works_narrow = true,
                                   .lane = {.cx = cx}, .memory = gpu->memory,
                                   .data = gpu->data,  .algebra = gpu->algebra};
    TRY(lane_open(&second->lane, gpu->card));
    TRY(density_plan_chunks(second));
    gpu->lane.device_bytes += second->lane.device_bytes;
    return STATUS_OK;
}

static size_t half_bytes(const struct half_sums *job, int64_t samples) {
    return (size_t)(padded_samples(samples) * job->padded * HALF_BYTES);
}

static enum status keep_halves(struct gpu_trainer *gpu) {
    struct rough_density *rough = gpu->rough;
    TRY(device_alloc(&gpu->lane, &rough->halves, half_bytes(&rough->job, gpu->base.samples)));
    for (int64_t first = 0; first < gpu->base.samples; first += rough->chunk_samples)
        CUDA_TRY(
            gpu->base.cx,
            launch_halve_samples(rough->job, samples_from(gpu->data, first, rough->chunk_samples),
                                 rough->halves + half_bytes(&rough->job, first), gpu->lane.stream));
    return STATUS_OK;
}

static enum status plan_in_halves(struct gpu_trainer *gpu) {
    struct rough_density *rough = gpu->rough;
    struct half_sums *job = &rough->job;
    struct gpu_lane *lane = &gpu->lane;
    int64_t n = job->width, padded = job->padded;
    /* Every rank of the projection should get as many samples. */
    int64_t most = most_chunk_samples(n, gpu->base.samples);
    int64_t round = (int64_t)job->ranks * HALF_SAMPLES;
    rough->chunk_samples = (int)(most > round ? most / round * round : most);

    size_t chunk_bytes = half_bytes(job, rough->chunk_samples);
    TRY(device_alloc(lane, &job->tanhs, chunk_bytes));
    TRY(device_alloc(lane, &job->values, chunk_bytes));
    TRY(device_alloc(lane, &job->weights, (size_t)(2 * padded * padded * HALF_BYTES)));
    TRY(device_alloc(lane, &job->has_rests, sizeof *job->has_rests));
    TRY(device_alloc(lane, &job->row_parts,
                     DOUBLES(padded * HALF_ROW_SUMS * half_row_parts(job->ranks))));
    TRY(device_alloc(lane, &job->product_parts,
                     sizeof(float) * (size_t)(2 * padded * padded * job->parts)));
    TRY(device_alloc(lane, &job->sums, DOUBLES(2 * n * (n + 1))));
    TRY(pinned_alloc(lane, &rough->mirror, DOUBLES(2 * n * (gpu->algebra ? 1 : n + 1))));
    return gpu->memory.keeps_halves ? keep_halves(gpu)
                                    : device_alloc(lane, &rough->halves, chunk_bytes);
}

enum status gpu_plan_rough_density(struct trainer *self) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    if (gpu->rough)
        return STATUS_OK;
    gpu->rough = context_alloc(self->cx, 1, sizeof *gpu->rough);
    if (!gpu->rough)
        return FAIL_MEMORY(self->cx);
    struct half_sums *job = &gpu->rough->job;
    *job = (struct half_sums){(int)self->width, .padded = (int)padded_width(self->width)};
    job->may_thin =
        waits_for_products(self) && self->samples >= LEAST_THINNED_SAMPLES * self->width;
    CUDA_TRY(self->cx, half_projection_prepare(job, gpu->limits));
    CUDA_TRY(self->cx, half_products_prepare(job, gpu->limits));
    return job->ranks && job->parts ? plan_in_halves(gpu) : plan_in_float(gpu);
}

static enum status add_chunk(struct gpu_trainer *gpu, int64_t first) {
    struct context *cx = gpu->base.cx;
    const struct rough_density *rough = gpu->rough;
    struct device_samples samples = samples_from(gpu->data, first, rough->chunk_samples);
    cudaStream_t stream = gpu->lane.stream;
    char *halves = rough->halves;
    int count = (int)padded_samples(samples.count);
    if (gpu->memory.keeps_halves)
        halves += half_bytes(&rough->job, first);
    else
        CUDA_TRY(cx, launch_halve_samples(rough->job, samples, halves, stream));
    CUDA_TRY(cx, launch_half_projection(rough->job, halves, count, first > 0, stream));
    CUDA_TRY(cx, launch_half_products(rough->job, count, first > 0, stream));
    return STATUS_OK;
}

/* The room of the sums is free until they are totalled. */
enum status gpu_begin_rough_density(struct trainer *self, const double *weights) {
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    const struct rough_density *rough = gpu->rough;
    const struct half_sums *job = &rough->job;
    int64_t n = self->width;
    gpu->sums_are_rough = true;
    if (rough->in_float) {
        TRY(lane_finish(&gpu->lane));
        return gpu_begin_density(&rough->in_float->base, weights);
    }
    TRY(lane_copy(&gpu->lane, job->sums, weights, DOUBLES(n * n)));
    CUDA_TRY(self->cx, launch_halve_weights(*job, job->sums, gpu->lane.stream));
    for (int64_t first = 0; first < self->samples; first += rough->chunk_samples)
        TRY(add_chunk(gpu, first));
    CUDA_TRY(self->cx, launch_half_totals(*job, self->samples, gpu->lane.stream));
    TRY(lane_copy(&gpu->lane, rough->mirror, job->sums + 2 * n * n, DOUBLES(2 * n)));
    return gpu->algebra
               ? STATUS_OK
               : lane_copy(&gpu->lane, rough->mirror + 2 * n, job->sums, DOUBLES(2 * n * n));
}

enum status rough_density_end(struct gpu_trainer *gpu, struct density_sums *sums) {
    const struct rough_density *rough = gpu->rough;
    int64_t n = gpu->base.width;
    double *matrices[] = {sums->tanh_by_value, sums->slope_by_square};
    gpu->sums_are_rough = false;
    if (rough->in_float)
        return gpu_end_density(&rough->in_float->base, sums);
    for (int64_t k = 0; k < 2 && gpu->algebra; k++)
        TRY(lane_copy(&gpu->lane, matrices[k], rough->job.sums + k * n * n, DOUBLES(n * n)));
    TRY(lane_finish(&gpu->lane));
    for (int64_t k = 0; k < 2 && !gpu->algebra; k++)
        memcpy(matrices[k], rough->mirror + (2 + k * n) * n, DOUBLES(n * n));
    memcpy(sums->log_cosh, rough->mirror, DOUBLES(n));
    memcpy(sums->slope, rough->mirror + n, DOUBLES(n));
    return STATUS_OK;
}

void rough_density_stop(struct gpu_trainer *gpu) {
    struct gpu_trainer *second = gpu->rough ? gpu->rough->in_float : NULL;
    if (!second)
        return;
    density_stop(second);
    lane_close(&second->lane);
}
