/* The operations on all samples. Each goes through them in chunks of doubles, however they are
 * held, so nothing is rounded before it is sphered. */
#include "base/counts.h"
#include "base/linalg.h"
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
int cpu_count_parts(int64_t samples, int64_t width) {
    int parts = 1;
    while (parts < MOST_PARTS && samples / parts / 2 >= 32 * width &&
           samples / parts / 2 * width >= LEAST_PART_VALUES)
        parts *= 2;
    return parts;
}

enum status cpu_scratch_alloc(struct context *cx, const struct cpu_samples *held,
                              struct cpu_scratch *scratch) {
    int64_t width = held->width;
    scratch->workers = parallel_share(cx);
    scratch->part_sums = context_doubles(cx, held->parts * width * (width + SIDE_SUMS));
    scratch->chunks = cpu_alloc(cx, width * 2 * CHUNK_SAMPLES * scratch->workers, sizeof(double));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

typedef void add_function(const double *chunk, int count, int width, double *sums);

struct sweep {
    const struct cpu_samples *held;
    const struct cpu_scratch *scratch;
    const double *matrix; /* rows x width, to multiply each sample by; may be null */
    int rows;
    add_function *add;
    int64_t length; /* of the sums */
};

/* A piece of the samples, times the matrix, in one of the worker's chunks. */
static double *fetch(const struct sweep *sweep, struct sample_range piece, int worker) {
    const struct cpu_samples *held = sweep->held;
    int64_t width = held->width;
    double *chunk = sweep->scratch->chunks + width * 2 * CHUNK_SAMPLES * worker;
    double *mapped = chunk + width * CHUNK_SAMPLES;
    if (held->source)
        fetch_centred(held->source, held->mean, piece.first, range_length(piece), chunk);
    else
        for (int64_t t = 0; t < range_length(piece); t++)
            held->arithmetic->to_doubles(chunk + t * width, cpu_sample(held, piece.first + t),
                                         width);
    if (!sweep->matrix)
        return chunk;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)range_length(piece), sweep->rows,
                (int)width, 1, chunk, (int)width, sweep->matrix, (int)width, 0, mapped,
                sweep->rows);
    if (!held->source && held->arithmetic->bytes < sizeof(double)) {
        held->arithmetic->from_doubles(chunk, mapped, range_length(piece) * sweep->rows);
        held->arithmetic->to_doubles(mapped, chunk, range_length(piece) * sweep->rows);
    }
    return mapped;
}

static void sum_part(void *shared, int64_t part, int worker) {
    const struct sweep *sweep = shared;
    double *sums = sweep->scratch->part_sums + part * sweep->length;
    struct sample_range samples = cpu_part(sweep->held, part);
    memset(sums, 0, (size_t)sweep->length * sizeof *sums);
    for (int64_t done = 0; done < range_length(samples); done += CHUNK_SAMPLES) {
        struct sample_range piece = range_piece(samples, done, CHUNK_SAMPLES);
        sweep->add(fetch(sweep, piece, worker), (int)range_length(piece), (int)sweep->held->width,
                   sums);
    }
}

static void sum_over_chunks(struct sweep sweep, void *sums) {
    double *part_sums = sweep.scratch->part_sums;
    parallel_for(sweep.scratch->workers, sweep.held->parts, sum_part, &sweep);
    for (int64_t part = 1; part < sweep.held->parts; part++)
        for (int64_t k = 0; k < sweep.length; k++)
            part_sums[k] += part_sums[part * sweep.length + k];
    memcpy(sums, part_sums, (size_t)sweep.length * sizeof(double));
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

void cpu_sum_columns(const struct cpu_samples *held, const struct cpu_scratch *scratch,
                     double *sums) {
    sum_over_chunks((struct sweep){held, scratch, .add = add_columns, .length = held->width}, sums);
}

void cpu_scatter(const struct cpu_samples *held, const struct cpu_scratch *scratch, double *sums) {
    int64_t width = held->width;
    sum_over_chunks((struct sweep){held, scratch, .add = add_scatter, .length = width * width},
                    sums);
    linalg_mirror_upper(sums, width);
}

enum status cpu_side_sums(struct trainer *self, const double *weights, struct side_sums *sums) {
    const struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    sum_over_chunks((struct sweep){&cpu->held, &cpu->scratch, weights, (int)self->width, add_sides,
                                   SIDE_SUMS * self->width},
                    sums);
    return STATUS_OK;
}

static void transform_part(void *shared, int64_t part, int worker) {
    const struct sweep *sweep = shared;
    const struct cpu_samples *held = sweep->held;
    struct sample_range samples = cpu_part(held, part);
    for (int64_t done = 0; done < range_length(samples); done += CHUNK_SAMPLES) {
        struct sample_range piece = range_piece(samples, done, CHUNK_SAMPLES);
        held->arithmetic->from_doubles(held->values + (size_t)piece.first * held->sample_bytes,
                                       fetch(sweep, piece, worker),
                                       range_length(piece) * sweep->rows);
    }
}

void cpu_transform(struct cpu_samples *held, const struct cpu_scratch *scratch,
                   const double *matrix, int64_t rows) {
    held->sample_bytes = (size_t)rows * held->arithmetic->bytes;
    parallel_for(scratch->workers, held->parts, transform_part,
                 &(struct sweep){held, scratch, matrix, .rows = (int)rows});
    held->source = NULL;
    held->width = rows;
}

/* A product's rounding depends on its shape, so this forms the same whole pieces whichever samples
 * are asked for. */
enum status cpu_project(struct trainer *self, const double *weights, int64_t first, int64_t count,
                        double *values) {
    const struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    int64_t n = self->width;
    const struct sweep sweep = {&cpu->held, &cpu->scratch, weights, .rows = (int)n};
    for (int part = 0; part < cpu->held.parts; part++) {
        struct sample_range samples = cpu_part(&cpu->held, part);
        for (int64_t done = 0; done < range_length(samples); done += CHUNK_SAMPLES) {
            struct sample_range piece = range_piece(samples, done, CHUNK_SAMPLES);
            int64_t from = larger(first, piece.first), to = smaller(first + count, piece.end);
            if (from < to)
                memcpy(values + (from - first) * n,
                       fetch(&sweep, piece, 0) + (from - piece.first) * n,
                       (size_t)((to - from) * n) * sizeof *values);
        }
    }
    return STATUS_OK;
}
