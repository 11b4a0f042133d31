/* The operations on all samples. Each goes through them in chunks of doubles, however they are
 * held, so nothing is rounded before it is sphered. */
#include "cpu/cpu.h"

#include <cblas.h>
#include <string.h>

enum {
    CHUNK_SAMPLES = 256,
    MOST_PARTS = 32,
    LEAST_PART_VALUES = 1 << 15, /* fewer would not repay starting a thread */
    SIDE_SUMS = sizeof(struct side_sums) / sizeof(double),
};

/* Each part has its own width x width sums, which must stay small beside its samples. */
static int count_parts(int64_t samples, int64_t width) {
    int parts = 1;
    while (parts < MOST_PARTS && samples / parts / 2 >= 32 * width &&
           samples / parts / 2 * width >= LEAST_PART_VALUES)
        parts *= 2;
    return parts;
}

enum status cpu_plan_samples(struct cpu_backend *cpu) {
    struct context *cx = cpu->base.cx;
    int64_t width = cpu->base.width, values = cpu->base.samples * width;
    cpu->parts = count_parts(cpu->base.samples, width);
    cpu->mean = context_doubles(cx, width);
    cpu->data = cpu_alloc(cx, values, cpu->arithmetic->bytes);
    cpu->part_sums = context_doubles(cx, cpu->parts * width * (width + SIDE_SUMS));
    cpu->chunks = cpu_alloc(cx, width * 2 * CHUNK_SAMPLES * cpu->workers, sizeof(double));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static void fetch(const struct cpu_backend *cpu, struct span samples, double *values) {
    int64_t width = cpu->base.width;
    if (cpu->source) {
        fetch_centred(cpu->source, cpu->mean, samples.first, samples.count, values);
        return;
    }
    for (int64_t t = samples.first; t < samples.first + samples.count; t++, values += width)
        cpu->arithmetic->to_doubles(values, cpu->data + (size_t)t * cpu->sample_bytes, width);
}

static double *chunks_of(const struct cpu_backend *cpu, int worker) {
    return cpu->chunks + cpu->base.width * 2 * CHUNK_SAMPLES * worker;
}

typedef void add_function(const double *chunk, int count, int width, double *sums);

struct summation {
    const struct cpu_backend *cpu;
    add_function *add;
    int64_t length;
};

static void sum_part(void *shared, int64_t part, int worker) {
    const struct summation *summation = shared;
    const struct cpu_backend *cpu = summation->cpu;
    double *chunk = chunks_of(cpu, worker), *sums = cpu->part_sums + part * summation->length;
    struct span samples = cpu_part(cpu, part);
    memset(sums, 0, (size_t)summation->length * sizeof *sums);
    for (int64_t done = 0; done < samples.count; done += CHUNK_SAMPLES) {
        struct span piece = span_piece(samples, done, CHUNK_SAMPLES);
        fetch(cpu, piece, chunk);
        summation->add(chunk, (int)piece.count, (int)cpu->base.width, sums);
    }
}

static void sum_over_chunks(const struct cpu_backend *cpu, add_function *add, int64_t length,
                            void *sums) {
    parallel_for(cpu->workers, cpu->parts, sum_part, &(struct summation){cpu, add, length});
    for (int64_t part = 1; part < cpu->parts; part++)
        for (int64_t k = 0; k < length; k++)
            cpu->part_sums[k] += cpu->part_sums[part * length + k];
    memcpy(sums, cpu->part_sums, (size_t)length * sizeof(double));
}

static void add_columns(const double *chunk, int count, int width, double *sums) {
    for (int t = 0; t < count; t++, chunk += width)
#pragma omp simd
        for (int i = 0; i < width; i++)
            sums[i] += chunk[i];
}

static void add_scatter(const double *chunk, int count, int width, double *sums) {
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, width, count, 1, chunk, width, 1, sums,
                width);
}

static void add_sides(const double *chunk, int count, int width, double *sums) {
    struct side_sums *sides = (struct side_sums *)sums;
    for (int t = 0; t < count; t++, chunk += width)
#pragma omp simd
        for (int i = 0; i < width; i++) {
            double value = chunk[i], negative = value < 0;
            sides[i].positive_squares += (1 - negative) * value * value;
            sides[i].negative_squares += negative * value * value;
            sides[i].negative_count += negative;
        }
}

enum status cpu_load(struct backend *self, const struct data *source, double *mean) {
    struct cpu_backend *cpu = (struct cpu_backend *)self;
    cpu->source = source;
    sum_over_chunks(cpu, add_columns, self->width, mean);
    for (int64_t i = 0; i < self->width; i++)
        cpu->mean[i] = mean[i] /= (double)self->samples;
    return STATUS_OK;
}

enum status cpu_scatter(struct backend *self, double *sums) {
    int64_t width = self->width;
    sum_over_chunks((struct cpu_backend *)self, add_scatter, width * width, sums);
    for (int64_t i = 0; i < width; i++)
        for (int64_t j = 0; j < i; j++)
            sums[i * width + j] = sums[j * width + i];
    return STATUS_OK;
}

enum status cpu_side_sums(struct backend *self, struct side_sums *sums) {
    sum_over_chunks((struct cpu_backend *)self, add_sides, SIDE_SUMS * self->width, sums);
    return STATUS_OK;
}

struct mapping {
    const struct cpu_backend *cpu;
    const double *matrix;
    int rows;
};

static void transform_part(void *shared, int64_t part, int worker) {
    const struct mapping *mapping = shared;
    const struct cpu_backend *cpu = mapping->cpu;
    int width = (int)cpu->base.width, rows = mapping->rows;
    double *chunk = chunks_of(cpu, worker), *mapped = chunk + CHUNK_SAMPLES * cpu->base.width;
    struct span samples = cpu_part(cpu, part);
    for (int64_t done = 0; done < samples.count; done += CHUNK_SAMPLES) {
        struct span piece = span_piece(samples, done, CHUNK_SAMPLES);
        fetch(cpu, piece, chunk);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)piece.count, rows, width, 1,
                    chunk, width, mapping->matrix, width, 0, mapped, rows);
        for (int64_t t = 0; t < piece.count; t++)
            cpu->arithmetic->from_doubles(cpu->data + (size_t)(piece.first + t) * cpu->sample_bytes,
                                          mapped + t * rows, rows);
    }
}

/* Samples keep the places that the first transform gives them, so no part overwrites another. */
enum status cpu_transform(struct backend *self, const double *matrix, int64_t rows) {
    struct cpu_backend *cpu = (struct cpu_backend *)self;
    if (cpu->source)
        cpu->sample_bytes = (size_t)rows * cpu->arithmetic->bytes;
    parallel_for(cpu->workers, cpu->parts, transform_part,
                 &(struct mapping){cpu, matrix, (int)rows});
    cpu->source = NULL;
    self->width = rows;
    return STATUS_OK;
}

enum status cpu_read(struct backend *self, int64_t first, int64_t count, double *values) {
    fetch((struct cpu_backend *)self, (struct span){first, count}, values);
    return STATUS_OK;
}
