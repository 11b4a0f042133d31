/* Shared by the files of the CPU back end. */
#ifndef CUDAICA_CPU_H
#define CUDAICA_CPU_H

#include "backend.h"

struct cpu_backend {
    struct backend base;
    double *data;  /* samples x width */
    double *chunk; /* room for CPU_CHUNK_SAMPLES samples */

    struct infomax_plan plan;
    struct shuffle order, pool_order;
    double *block, *projected, *scores; /* a block's samples, U and Z, one sample per row */
    double *gradient, *step;            /* components x components */
    double *sums;                       /* 2 x components */
};

enum { CPU_CHUNK_SAMPLES = 1024 };

enum status cpu_plan_infomax(struct backend *self, const struct infomax_plan *plan);
enum status cpu_infomax_pass(struct backend *self, const struct infomax_pass *pass,
                             struct infomax_state *state);

enum status cpu_plan_density(struct backend *self);
enum status cpu_density(struct backend *self, const double *weights, struct density_sums *sums);

/* tanhs[i] = tanh(scale * values[i]), to an absolute error of a few 1e-16. */
void cpu_tanh(double *tanhs, const double *values, double scale, int64_t count);

#endif
