/* Shared by the files of the CPU back end.
 *
 * Work is cut into parts whose bounds depend on the shape alone, and their sums are added in order,
 * so the number of threads cannot change a byte. */
#ifndef CUDAICA_CPU_H
#define CUDAICA_CPU_H

#include "base/parallel.h"
#include "base/sample_range.h"
#include "core/dataset.h"
#include "cpu/arithmetic.h"
#include "solvers/infomax/rule.h"

/* The samples of a dataset. Until they are transformed they are the source's, less `mean`. */
struct cpu_samples {
    int64_t count, width;
    const struct data *source;
    const double *mean;
    const struct arithmetic *arithmetic; /* in the type of `values` */
    char *values;
    size_t sample_bytes;  /* from one sample of `values` to the next */
    const int64_t *drawn; /* which of them stands at each position; null for all in order */
    int parts;
};

static inline const char *cpu_sample(const struct cpu_samples *held, int64_t position) {
    return held->values +
           (size_t)(held->drawn ? held->drawn[position] : position) * held->sample_bytes;
}

/* For the operations on all samples. */
struct cpu_scratch {
    int workers;
    double *part_sums; /* for each part */
    double *chunks;    /* two for each worker */
};

struct cpu_trainer {
    struct trainer base;
    struct cpu_samples held;
    struct cpu_scratch scratch;
    struct cpu_infomax *infomax;
    struct cpu_density *density;
    struct cpu_amica *amica;
};

static inline struct sample_range cpu_part(const struct cpu_samples *held, int64_t part) {
    return range_part((struct sample_range){0, held->count}, part, held->parts);
}

/* Like context_alloc, but starts on a cache line and shares none. */
void *cpu_alloc(struct context *cx, int64_t count, size_t size);

/* The layout of a working matrix that has `width` values in a row. */
struct extent cpu_extent_of(int64_t rows, int64_t width, size_t element_bytes);
struct extent cpu_extent(const struct cpu_trainer *cpu, int64_t rows);
void *cpu_matrix(const struct cpu_trainer *cpu, int64_t rows);

static inline void *cpu_element(const struct cpu_trainer *cpu, void *matrix, int64_t index) {
    return (char *)matrix + (size_t)index * cpu->held.arithmetic->bytes;
}

/* As many as there are parts to share. */
static inline int cpu_count_workers(const struct cpu_trainer *cpu) {
    return cpu->scratch.workers < cpu->held.parts ? cpu->scratch.workers : cpu->held.parts;
}

/* Weights as a working matrix, for projecting strips of samples. */
struct cpu_weights {
    void *transposed;
    double *column;
};

struct cpu_weights cpu_weights_alloc(const struct cpu_trainer *cpu);
void cpu_weights_set(const struct cpu_trainer *cpu, const struct cpu_weights *working,
                     const double *weights);

/* `scratch` and `projected` are working matrices with a row for each sample. */
void cpu_project_strip(const struct cpu_trainer *cpu, const struct cpu_weights *weights,
                       struct sample_range strip, void *scratch, void *projected);

int cpu_count_parts(int64_t samples, int64_t width);
enum status cpu_scratch_alloc(struct context *cx, const struct cpu_samples *held,
                              struct cpu_scratch *scratch);
void cpu_sum_columns(const struct cpu_samples *held, const struct cpu_scratch *scratch,
                     double *sums);
void cpu_scatter(const struct cpu_samples *held, const struct cpu_scratch *scratch, double *sums);
void cpu_transform(struct cpu_samples *held, const struct cpu_scratch *scratch,
                   const double *matrix, int64_t rows);

/* The operations of a trainer. */
enum status cpu_side_sums(struct trainer *self, const double *weights, struct side_sums *sums);
enum status cpu_project(struct trainer *self, const double *weights, int64_t first, int64_t count,
                        double *values);

enum status cpu_plan_infomax(struct trainer *self, const struct infomax_plan *plan);
enum status cpu_infomax_pass(struct trainer *self, const struct infomax_pass *pass,
                             struct infomax_state *state);
void cpu_stop_infomax(struct cpu_infomax *run); /* takes null */

enum status cpu_plan_density(struct trainer *self);
enum status cpu_begin_density(struct trainer *self, const double *weights);
enum status cpu_end_density(struct trainer *self, struct density_sums *sums);
struct roughness cpu_roughness(const struct trainer *self);
enum status cpu_plan_rough_density(struct trainer *self);
enum status cpu_begin_rough_density(struct trainer *self, const double *weights);

enum status cpu_plan_amica(struct trainer *self);
enum status cpu_leave_out(struct trainer *self, const bool *rejected);
enum status cpu_histograms(struct trainer *self, const double *weights, uint64_t *counts);
enum status cpu_scores(struct trainer *self, const double *weights,
                       const struct derivative_pair *tables, double *score_by_value,
                       double *slope_by_square);
enum status cpu_log_densities(struct trainer *self, const double *weights,
                              const struct log_term *terms, int term_count, double *sums);

#endif
