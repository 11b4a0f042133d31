/* The sums over all samples that Picard needs. Each strip of samples is read once, and what is made
 * from it stays in the cache. Only within a strip are sums formed in the data's type. */
#include "base/counts.h"
#include "cpu/cpu.h"

#include <math.h>
#include <string.h>

/* The line search compares sums of log cosh that differ in their last digits, so what each addition
 * rounds off is kept (Knuth's two-sum). */
struct long_sum {
    double rounded, lost;
};

static void add_exactly(struct long_sum *sum, double term) {
    double rounded = sum->rounded + term, taken = rounded - sum->rounded;
    sum->lost += (sum->rounded - (rounded - taken)) + (term - taken);
    sum->rounded = rounded;
}

struct part_sums {
    double *tanh_by_value, *slope_by_square; /* laid out like a working matrix */
    struct long_sum *log_cosh;
    double *slope;
};

struct workspace {
    void *values, *tanhs, *slopes, *squares; /* a strip of each */
    void *product, *short_sums;
    double *size_sums, *slope_sums, *tanh_products;
};

/* The sums in one type. */
struct precision {
    struct cpu_trainer cpu; /* a copy, with the arithmetic of that type */
    struct cpu_weights weights;
    struct part_sums *parts;
    struct workspace workspaces[MAX_WORKERS];
    const struct cpu_samples *held; /* in their own type */
};

struct cpu_density {
    struct precision exact, rough;
    struct precision *begun;
};

/* Fewer values than this are summed too soon for a saving to show. */
enum { LEAST_ROUGH_VALUES = 1 << 21 };
#define FLOAT_RESOLUTION 1e-7

static enum status plan(const struct cpu_trainer *trainer, const struct arithmetic *arithmetic,
                        struct precision *sums) {
    struct context *cx = trainer->base.cx;
    const struct cpu_trainer *cpu = &sums->cpu;
    sums->cpu = *trainer;
    sums->cpu.held.arithmetic = arithmetic;
    sums->held = &trainer->held;
    int64_t n = cpu->base.width, pitch = cpu_extent(cpu, n).pitch;
    sums->weights = cpu_weights_alloc(cpu);
    sums->parts = context_alloc(cx, cpu->held.parts, sizeof *sums->parts);
    for (int part = 0; sums->parts && part < cpu->held.parts; part++)
        sums->parts[part] = (struct part_sums){
            .tanh_by_value = cpu_alloc(cx, n * pitch, sizeof(double)),
            .slope_by_square = cpu_alloc(cx, n * pitch, sizeof(double)),
            .log_cosh = cpu_alloc(cx, n, sizeof(struct long_sum)),
            .slope = cpu_alloc(cx, n, sizeof(double)),
        };
    for (int worker = 0; worker < cpu_count_workers(cpu); worker++)
        sums->workspaces[worker] = (struct workspace){
            .values = cpu_matrix(cpu, DENSITY_ROWS),
            .tanhs = cpu_matrix(cpu, DENSITY_ROWS),
            .slopes = cpu_matrix(cpu, DENSITY_ROWS),
            .squares = cpu_matrix(cpu, DENSITY_ROWS),
            .product = cpu_matrix(cpu, n),
            .short_sums = cpu_matrix(cpu, 3),
            .size_sums = cpu_alloc(cx, pitch, sizeof(double)),
            .slope_sums = cpu_alloc(cx, pitch, sizeof(double)),
            .tanh_products = cpu_alloc(cx, pitch, sizeof(double)),
        };
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status cpu_plan_density(struct trainer *self) {
    struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    if (cpu->density)
        return STATUS_OK;
    cpu->density = context_alloc(self->cx, 1, sizeof *cpu->density);
    return cpu->density ? plan(cpu, cpu->held.arithmetic, &cpu->density->exact)
                        : FAIL_MEMORY(self->cx);
}

struct roughness cpu_roughness(const struct trainer *self) {
    bool is_double = ((const struct cpu_trainer *)self)->held.arithmetic->bytes == sizeof(double);
    bool pays = is_double && self->width * self->samples >= LEAST_ROUGH_VALUES;
    return (struct roughness){.resolution = pays ? FLOAT_RESOLUTION : 0};
}

enum status cpu_plan_rough_density(struct trainer *self) {
    struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    struct precision *rough = &cpu->density->rough;
    return rough->parts ? STATUS_OK : plan(cpu, &arithmetic_in_float, rough);
}

/* The tanhs are not made yet, so their room is free. Rough sums round the samples as they go, which
 * costs little beside the products, and no memory. */
static void project(const struct precision *sums, const struct workspace *work,
                    struct sample_range strip) {
    const struct cpu_trainer *cpu = &sums->cpu;
    const struct arithmetic *arithmetic = cpu->held.arithmetic;
    struct extent extent = cpu_extent(cpu, range_length(strip));
    if (arithmetic == sums->held->arithmetic) {
        cpu_project_strip(cpu, &sums->weights, strip, work->tanhs, work->values);
        return;
    }
    for (int64_t t = 0; t < range_length(strip); t++)
        arithmetic->from_doubles(cpu_element(cpu, work->tanhs, t * extent.pitch),
                                 (const double *)cpu_sample(sums->held, strip.first + t),
                                 cpu->base.width);
    arithmetic->multiply(&(struct product){extent, cpu->base.width, work->values, work->tanhs,
                                           sums->weights.transposed, .left_transposed = false});
}

static void add_outer_products(const struct cpu_trainer *cpu, const struct workspace *work,
                               const void *left, const void *right, int64_t count, double *sums,
                               struct lookahead *ahead) {
    struct extent square = cpu_extent(cpu, cpu->base.width);
    cpu->held.arithmetic->multiply(&(struct product){square, count, work->product, left, right,
                                                     .left_transposed = true, .ahead = ahead});
    cpu->held.arithmetic->add_to_doubles(square, sums, work->product);
}

static void add_strip(const struct precision *precision, const struct workspace *work,
                      struct sample_range strip, struct sample_range next,
                      const struct part_sums *sums) {
    const struct cpu_trainer *cpu = &precision->cpu;
    const struct arithmetic *arithmetic = cpu->held.arithmetic;
    struct extent extent = cpu_extent(cpu, range_length(strip));
    int64_t n = cpu->base.width;
    const char *coming[DENSITY_ROWS]; /* taken from the end */
    struct lookahead ahead = {coming, range_length(next),
                              .sample_bytes = (size_t)n * precision->held->arithmetic->bytes};
    for (int64_t t = 0; t < range_length(next); t++)
        coming[range_length(next) - 1 - t] = cpu_sample(precision->held, next.first + t);
    project(precision, work, strip);
    arithmetic->find_density_terms(&(struct density_terms){
        extent, work->values, work->tanhs, work->slopes, work->squares, work->size_sums,
        work->slope_sums, work->tanh_products, work->short_sums, &ahead});
    add_outer_products(cpu, work, work->tanhs, work->values, range_length(strip),
                       sums->tanh_by_value, &ahead);
    add_outer_products(cpu, work, work->slopes, work->squares, range_length(strip),
                       sums->slope_by_square, &ahead);

    /* log cosh v = |v| - log(1 + |tanh v|), so a strip needs one logarithm, of a product. */
    for (int64_t i = 0; i < n; i++) {
        add_exactly(&sums->log_cosh[i], work->size_sums[i]);
        add_exactly(&sums->log_cosh[i], -log(work->tanh_products[i]));
        sums->slope[i] += work->slope_sums[i];
    }
}

static void sum_part(void *shared, int64_t part, int worker) {
    const struct precision *precision = shared;
    const struct cpu_trainer *cpu = &precision->cpu;
    const struct part_sums *sums = &precision->parts[part];
    size_t n = (size_t)cpu->base.width, pitch = (size_t)cpu_extent(cpu, 1).pitch;
    memset(sums->tanh_by_value, 0, n * pitch * sizeof(double));
    memset(sums->slope_by_square, 0, n * pitch * sizeof(double));
    memset(sums->log_cosh, 0, n * sizeof(struct long_sum));
    memset(sums->slope, 0, n * sizeof(double));
    struct sample_range samples = cpu_part(&cpu->held, part);
    for (int64_t done = 0; done < range_length(samples) && !context_must_stop(cpu->base.cx);
         done += DENSITY_ROWS)
        add_strip(
            precision, &precision->workspaces[worker], range_piece(samples, done, DENSITY_ROWS),
            range_piece(samples, smaller(done + DENSITY_ROWS, range_length(samples)), DENSITY_ROWS),
            sums);
}

static void add_up_row(const struct precision *precision, int64_t i,
                       const struct density_sums *sums) {
    const struct cpu_trainer *cpu = &precision->cpu;
    int64_t n = cpu->base.width, pitch = cpu_extent(cpu, n).pitch;
    double *tanh_by_value = sums->tanh_by_value + i * n;
    double *slope_by_square = sums->slope_by_square + i * n;
    struct long_sum log_cosh = {0};
    memset(tanh_by_value, 0, (size_t)n * sizeof(double));
    memset(slope_by_square, 0, (size_t)n * sizeof(double));
    sums->slope[i] = 0;
    for (int number = 0; number < cpu->held.parts; number++) {
        const struct part_sums *part = &precision->parts[number];
#pragma omp simd
        for (int64_t j = 0; j < n; j++) {
            tanh_by_value[j] += part->tanh_by_value[i * pitch + j];
            slope_by_square[j] += part->slope_by_square[i * pitch + j];
        }
        add_exactly(&log_cosh, part->log_cosh[i].rounded);
        log_cosh.lost += part->log_cosh[i].lost;
        sums->slope[i] += part->slope[i];
    }
    sums->log_cosh[i] = log_cosh.rounded + log_cosh.lost;
}

static enum status begin(struct cpu_density *density, struct precision *precision,
                         const double *weights) {
    density->begun = precision;
    cpu_weights_set(&precision->cpu, &precision->weights, weights);
    return STATUS_OK;
}

enum status cpu_begin_density(struct trainer *self, const double *weights) {
    struct cpu_density *density = ((struct cpu_trainer *)self)->density;
    return begin(density, &density->exact, weights);
}

enum status cpu_begin_rough_density(struct trainer *self, const double *weights) {
    struct cpu_density *density = ((struct cpu_trainer *)self)->density;
    return begin(density, &density->rough, weights);
}

enum status cpu_end_density(struct trainer *self, struct density_sums *sums) {
    struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    parallel_for(cpu_count_workers(cpu), cpu->held.parts, sum_part, cpu->density->begun);
    TRY(context_check_stop(self->cx));
    for (int64_t i = 0; i < self->width; i++)
        add_up_row(cpu->density->begun, i, sums);
    return STATUS_OK;
}
