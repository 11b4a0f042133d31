/* Shared by the files of the CPU back end.
 *
 * Work is cut into parts whose bounds depend on the shape alone, and their sums are added in order,
 * so the number of threads cannot change a byte. */
#ifndef CUDAICA_CPU_H
#define CUDAICA_CPU_H

#include "base/parallel.h"
#include "core/backend.h"
#include "cpu/arithmetic.h"
#include "solvers/infomax/rule.h"

struct cpu_backend {
    struct backend base;
    const struct arithmetic *arithmetic; /* in the type of `data` */
    int workers;

    /* Until the first transform the samples are the recording's, less `mean`. */
    const struct data *source;
    double *mean;
    char *data;
    size_t sample_bytes; /* from one sample of `data` to the next */

    int parts;         /* of all the samples */
    double *part_sums; /* for each part */
    double *chunks;    /* two for each worker */

    struct cpu_infomax *infomax;
    struct cpu_density *density;
};

/* Samples or columns. */
struct span {
    int64_t first, count;
};

static inline struct span span_part(struct span whole, int64_t part, int64_t parts) {
    int64_t begin = whole.count * part / parts, end = whole.count * (part + 1) / parts;
    return (struct span){whole.first + begin, end - begin};
}

/* The piece that starts `done` into the whole; it is empty at the end. */
static inline struct span span_piece(struct span whole, int64_t done, int64_t most) {
    int64_t left = whole.count - done;
    return (struct span){whole.first + done, left < most ? left : most};
}

static inline struct span cpu_part(const struct cpu_backend *cpu, int64_t part) {
    return span_part((struct span){0, cpu->base.samples}, part, cpu->parts);
}

/* Like context_alloc, but starts on a cache line and shares none. */
void *cpu_alloc(struct context *cx, int64_t count, size_t size);

/* The layout of a working matrix that has `width` values in a row. */
struct extent cpu_extent(const struct cpu_backend *cpu, int64_t rows);
void *cpu_matrix(const struct cpu_backend *cpu, int64_t rows);

static inline void *cpu_element(const struct cpu_backend *cpu, void *matrix, int64_t index) {
    return (char *)matrix + (size_t)index * cpu->arithmetic->bytes;
}

enum status cpu_plan_samples(struct cpu_backend *cpu);
enum status cpu_load(struct backend *self, const struct data *source, double *mean);
enum status cpu_scatter(struct backend *self, double *sums);
enum status cpu_transform(struct backend *self, const double *matrix, int64_t rows);
enum status cpu_side_sums(struct backend *self, struct side_sums *sums);
enum status cpu_read(struct backend *self, int64_t first, int64_t count, double *values);

enum status cpu_plan_infomax(struct backend *self, const struct infomax_plan *plan);
enum status cpu_infomax_pass(struct backend *self, const struct infomax_pass *pass,
                             struct infomax_state *state);

enum status cpu_plan_density(struct backend *self);
enum status cpu_density(struct backend *self, const double *weights, struct density_sums *sums);

#endif
