/* The sums over all samples that AMICA needs. Samples are projected in the data's type, a strip at
 * a time. The grid and the products that steer the search are in float32. */
#include "base/vectors.h"
#include "cpu/cpu.h"
#include "solvers/amica/grid.h"

#include <string.h>

struct workspace {
    void *samples, *projected;       /* a strip of each, in the data's type */
    float *values, *scores, *slopes; /* a strip of each */
    float *product;
    int *nodes, *belows, *aboves; /* a row of each */
    uint64_t *counts;
};

struct cpu_amica {
    struct cpu_weights weights;
    const bool *rejected;
    struct extent narrow; /* of a width x width matrix of floats */
    double *part_sums;    /* two such matrices for each part */
    struct workspace workspaces[MAX_WORKERS];
};

struct sweep {
    const struct cpu_trainer *cpu;
    void (*use_strip)(const struct sweep *sweep, const struct workspace *work,
                      struct sample_range strip, int64_t part);
    const struct derivative_pair *tables;
    const struct log_term *terms;
    int term_count;
    double *log_densities;
};

static int64_t matrix_values(const struct cpu_amica *amica) {
    return amica->narrow.rows * amica->narrow.pitch;
}

enum status cpu_plan_amica(struct trainer *self) {
    struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    struct context *cx = self->cx;
    struct cpu_amica *amica = cpu->amica = context_alloc(cx, 1, sizeof *amica);
    if (!amica)
        return FAIL_MEMORY(cx);
    int64_t n = self->width;
    amica->narrow = cpu_extent_of(n, n, sizeof(float));
    int64_t strip = DENSITY_ROWS * amica->narrow.pitch;
    amica->weights = cpu_weights_alloc(cpu);
    amica->part_sums = cpu_alloc(cx, 2 * matrix_values(amica) * cpu->held.parts, sizeof(double));
    for (int worker = 0; worker < cpu_count_workers(cpu); worker++)
        amica->workspaces[worker] = (struct workspace){
            .samples = cpu_matrix(cpu, DENSITY_ROWS),
            .projected = cpu_matrix(cpu, DENSITY_ROWS),
            .values = cpu_alloc(cx, strip, sizeof(float)),
            .scores = cpu_alloc(cx, strip, sizeof(float)),
            .slopes = cpu_alloc(cx, strip, sizeof(float)),
            .product = cpu_alloc(cx, matrix_values(amica), sizeof(float)),
            .nodes = cpu_alloc(cx, DENSITY_ROWS, sizeof(int)),
            .belows = cpu_alloc(cx, DENSITY_ROWS, sizeof(int)),
            .aboves = cpu_alloc(cx, DENSITY_ROWS, sizeof(int)),
            .counts = cpu_alloc(cx, n * GRID_NODES, sizeof(uint64_t)),
        };
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status cpu_leave_out(struct trainer *self, const bool *rejected) {
    ((struct cpu_trainer *)self)->amica->rejected = rejected;
    return STATUS_OK;
}

static void sweep_part(void *shared, int64_t part, int worker) {
    const struct sweep *sweep = shared;
    const struct cpu_trainer *cpu = sweep->cpu;
    const struct workspace *work = &cpu->amica->workspaces[worker];
    struct sample_range samples = cpu_part(&cpu->held, part);
    for (int64_t done = 0; done < range_length(samples) && !context_must_stop(cpu->base.cx);
         done += DENSITY_ROWS) {
        struct sample_range strip = range_piece(samples, done, DENSITY_ROWS);
        cpu_project_strip(cpu, &cpu->amica->weights, strip, work->samples, work->projected);
        sweep->use_strip(sweep, work, strip, part);
    }
}

static enum status sweep_all(struct sweep sweep, const double *weights) {
    const struct cpu_trainer *cpu = sweep.cpu;
    cpu_weights_set(cpu, &cpu->amica->weights, weights);
    parallel_for(cpu_count_workers(cpu), cpu->held.parts, sweep_part, &sweep);
    return context_check_stop(cpu->base.cx);
}

/* Copies the projected samples that are not rejected to `values`, and returns how many. */
static int64_t gather_kept(const struct cpu_trainer *cpu, const struct workspace *work,
                           struct sample_range strip) {
    const struct cpu_amica *amica = cpu->amica;
    int64_t n = cpu->base.width, pitch = cpu_extent(cpu, 1).pitch, kept = 0;
    for (int64_t t = 0; t < range_length(strip); t++) {
        if (amica->rejected && amica->rejected[strip.first + t])
            continue;
        const void *from = cpu_element(cpu, work->projected, t * pitch);
        float *to = work->values + amica->narrow.pitch * kept++;
        if (cpu->held.arithmetic == &arithmetic_in_float)
            memcpy(to, from, (size_t)n * sizeof(float));
        else
            arithmetic_in_float.from_doubles(to, from, n);
    }
    return kept;
}

/* A component at a time, so that its counts stay in the first cache. */
static WIDEST_VECTORS(void, count_component,
                      (const struct workspace *work, const float *values, int pitch, int samples,
                       uint64_t *counts),
                      (work, values, pitch, samples, counts)) {
    int *nodes = work->nodes, *belows = work->belows, *aboves = work->aboves;
    float column[DENSITY_ROWS];
    for (int64_t t = 0; t < samples; t++)
        column[t] = values[t * pitch];
#pragma omp simd
    for (int t = 0; t < samples; t++) {
        struct grid_place place = grid_locate(column[t]);
        nodes[t] = place.node;
        belows[t] = grid_neighbour_part(-place.offset);
        aboves[t] = grid_neighbour_part(place.offset);
    }
    for (int t = 0; t < samples; t++) {
        uint64_t *count = counts + nodes[t], below = (unsigned)belows[t],
                 above = (unsigned)aboves[t];
        count[-1] += below;
        count[0] += SAMPLE_WEIGHT - below - above;
        count[1] += above;
    }
}

static void count_strip(const struct sweep *sweep, const struct workspace *work,
                        struct sample_range strip, int64_t part) {
    const struct cpu_trainer *cpu = sweep->cpu;
    int kept = (int)gather_kept(cpu, work, strip);
    (void)part;
    for (int64_t i = 0; i < cpu->base.width; i++)
        count_component(work, work->values + i, (int)cpu->amica->narrow.pitch, kept,
                        work->counts + i * GRID_NODES);
}

enum status cpu_histograms(struct trainer *self, const double *weights, uint64_t *counts) {
    const struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    size_t length = (size_t)self->width * GRID_NODES;
    for (int worker = 0; worker < cpu_count_workers(cpu); worker++)
        memset(cpu->amica->workspaces[worker].counts, 0, length * sizeof *counts);
    TRY(sweep_all((struct sweep){cpu, .use_strip = count_strip}, weights));
    memset(counts, 0, length * sizeof *counts);
    for (int worker = 0; worker < cpu_count_workers(cpu); worker++) {
        const uint64_t *own = cpu->amica->workspaces[worker].counts;
#pragma omp simd
        for (size_t k = 0; k < length; k++)
            counts[k] += own[k];
    }
    return STATUS_OK;
}

static WIDEST_VECTORS(void, look_up_sample,
                      (const struct derivative_pair *tables, int n, const float *values,
                       float *scores, float *slopes),
                      (tables, n, values, scores, slopes)) {
    const float *entries = &tables->score; /* the compiler gathers only from a plain array */
#pragma omp simd
    for (int i = 0; i < n; i++) {
        struct grid_place place = grid_locate(values[i]);
        int entry = 2 * (i * GRID_NODES + place.node);
        struct derivative_pair tabulated = {entries[entry], entries[entry + 1]};
        struct derivative_pair pair = grid_derivatives(values[i], place, tabulated);
        scores[i] = pair.score;
        slopes[i] = pair.slope;
    }
}

static WIDEST_VECTORS(void, square, (float *values, int64_t count), (values, count)) {
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        values[k] *= values[k];
}

static void add_outer_products(const struct cpu_amica *amica, const struct workspace *work,
                               const float *left, int64_t count, double *sums) {
    arithmetic_in_float.multiply(&(struct product){amica->narrow, count, work->product, left,
                                                   work->values, .left_transposed = true});
    arithmetic_in_float.add_to_doubles(amica->narrow, sums, work->product);
}

static void score_strip(const struct sweep *sweep, const struct workspace *work,
                        struct sample_range strip, int64_t part) {
    const struct cpu_amica *amica = sweep->cpu->amica;
    int64_t kept = gather_kept(sweep->cpu, work, strip), pitch = amica->narrow.pitch;
    double *sums = amica->part_sums + 2 * part * matrix_values(amica);
    for (int64_t row = 0; row < kept * pitch; row += pitch)
        look_up_sample(sweep->tables, (int)amica->narrow.rows, work->values + row,
                       work->scores + row, work->slopes + row);
    add_outer_products(amica, work, work->scores, kept, sums);
    square(work->values, kept * pitch);
    add_outer_products(amica, work, work->slopes, kept, sums + matrix_values(amica));
}

static void add_up_parts(const struct cpu_trainer *cpu, const double *first_part, double *sums) {
    int64_t n = cpu->base.width, pitch = cpu->amica->narrow.pitch;
    memset(sums, 0, (size_t)(n * n) * sizeof *sums);
    for (int64_t part = 0; part < cpu->held.parts; part++) {
        const double *terms = first_part + 2 * part * matrix_values(cpu->amica);
        for (int64_t i = 0; i < n; i++)
#pragma omp simd
            for (int64_t j = 0; j < n; j++)
                sums[i * n + j] += terms[i * pitch + j];
    }
}

enum status cpu_scores(struct trainer *self, const double *weights,
                       const struct derivative_pair *tables, double *score_by_value,
                       double *slope_by_square) {
    const struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    const struct cpu_amica *amica = cpu->amica;
    memset(amica->part_sums, 0,
           (size_t)(2 * matrix_values(amica) * cpu->held.parts) * sizeof(double));
    TRY(sweep_all((struct sweep){cpu, score_strip, .tables = tables}, weights));
    add_up_parts(cpu, amica->part_sums, score_by_value);
    add_up_parts(cpu, amica->part_sums + matrix_values(amica), slope_by_square);
    return STATUS_OK;
}

#define FOR_EACH_SAMPLE _Pragma("omp simd") for (int t = 0; t < DENSITY_ROWS; t++)

/* Each exp or log has a loop to itself, as its constants fill the registers. */
static WIDEST_VECTORS(void, add_log_density,
                      (const struct log_term *terms, int count, const double *values, double *sums),
                      (terms, count, values, sums)) {
    double logs[MOST_TERMS][DENSITY_ROWS], largest[DENSITY_ROWS], total[DENSITY_ROWS];
    FOR_EACH_SAMPLE {
        largest[t] = -INFINITY;
        total[t] = 0;
    }
    for (int j = 0; j < count; j++) {
        struct log_term term = terms[j];
        FOR_EACH_SAMPLE {
            logs[j][t] = vector_log(fabs(term.beta * (values[t] - term.mu)) + 1e-100);
        }
        FOR_EACH_SAMPLE {
            logs[j][t] = term.log_height - vector_exp(term.rho * logs[j][t]);
        }
        FOR_EACH_SAMPLE {
            largest[t] = logs[j][t] > largest[t] ? logs[j][t] : largest[t];
        }
    }
    for (int j = 0; j < count; j++) {
        FOR_EACH_SAMPLE { /* the floor avoids underflow, which is slow */
            double exponent = logs[j][t] - largest[t];
            logs[j][t] = exponent < -100 ? -100 : exponent;
        }
        FOR_EACH_SAMPLE {
            total[t] += vector_exp(logs[j][t]);
        }
    }
    FOR_EACH_SAMPLE {
        sums[t] += largest[t] + vector_log(total[t]);
    }
}

static void sum_strip_log_densities(const struct sweep *sweep, const struct workspace *work,
                                    struct sample_range strip, int64_t part) {
    const struct cpu_trainer *cpu = sweep->cpu;
    bool narrow = cpu->held.arithmetic == &arithmetic_in_float;
    int64_t pitch = cpu_extent(cpu, 1).pitch;
    double column[DENSITY_ROWS] = {0}, sums[DENSITY_ROWS] = {0};
    (void)part;
    for (int64_t i = 0; i < cpu->base.width; i++) {
        for (int64_t t = 0, k = i; t < range_length(strip); t++, k += pitch)
            column[t] = narrow ? ((float *)work->projected)[k] : ((double *)work->projected)[k];
        add_log_density(sweep->terms + i * sweep->term_count, sweep->term_count, column, sums);
    }
    memcpy(sweep->log_densities + strip.first, sums, (size_t)range_length(strip) * sizeof *sums);
}

enum status cpu_log_densities(struct trainer *self, const double *weights,
                              const struct log_term *terms, int term_count, double *sums) {
    struct sweep sweep = {(struct cpu_trainer *)self, sum_strip_log_densities, .terms = terms,
                          .term_count = term_count};
    sweep.log_densities = sums;
    return sweep_all(sweep, weights);
}
