/* A back end holds the samples and does the heavy work on them. It decides nothing.
 *
 * A dataset is the sphered samples, and is read-only once it is made. A trainer is one run on them,
 * with its own context and buffers, so several may work at once, each on its own thread. */
#ifndef CUDAICA_CORE_DATASET_H
#define CUDAICA_CORE_DATASET_H

#include "core/data.h"
#include "core/options.h"

struct side_sums {
    double positive_squares, negative_squares; /* zero counts as positive */
    double negative_count;
};

/* Sums over all samples, of v = weights * sample. The slope is that of tanh: sech^2 v. */
struct density_sums {
    double *tanh_by_value;   /* width x width: tanh(v_i) v_j */
    double *slope_by_square; /* width x width: sech^2(v_i) v_j^2 */
    double *log_cosh, *slope;
};

struct dataset;
struct trainer;
struct infomax_plan;
struct infomax_pass;
struct infomax_state;

/* `load`, `scatter` and `transform` make a dataset. They are called once each, in that order, and
 * speak through the context that opened it. */
struct dataset_ops {
    /* Returns each channel's mean, which the next two subtract, so it must last. */
    enum status (*load)(struct dataset *self, const struct data *data, double *mean);
    /* channels x channels sums of products. */
    enum status (*scatter)(struct dataset *self, double *sums);
    /* From now on it holds matrix * sample, in float32 if the precision is mixed. The matrix is
     * rows x channels. */
    enum status (*transform)(struct dataset *self, const double *matrix, int64_t rows);

    enum status (*open_trainer)(const struct dataset *self, struct context *cx,
                                const struct options *options, struct trainer **trainer);
    void (*close)(struct dataset *self); /* after its trainers */
};

/* This and struct trainer are the first members of each back end's own structures. */
struct dataset {
    const struct dataset_ops *ops;
    const char *device;
    bool on_gpu;
    int64_t samples, width; /* the width is the channels at first, and then the components */
    int64_t device_bytes;
};

/* Weights are width x width. */
struct trainer_ops {
    /* width x width sums of products. */
    enum status (*scatter)(struct trainer *self, double *sums);
    /* These two are of weights * sample, in the precision of the dataset. */
    enum status (*side_sums)(struct trainer *self, const double *weights, struct side_sums *sums);
    enum status (*project)(struct trainer *self, const double *weights, int64_t first,
                           int64_t count, double *values); /* count x width */

    /* Each `plan` is called once, before the operation that follows it, and names the engine. */
    enum status (*plan_infomax)(struct trainer *self, const struct infomax_plan *plan);
    enum status (*infomax_pass)(struct trainer *self, const struct infomax_pass *pass,
                                struct infomax_state *state);
    enum status (*plan_density)(struct trainer *self);
    enum status (*density)(struct trainer *self, const double *weights, struct density_sums *sums);

    int64_t (*device_bytes)(const struct trainer *self); /* null for none */
    void (*close)(struct trainer *self);
};

struct trainer {
    const struct trainer_ops *ops;
    struct context *cx;
    const char *engine; /* a literal */
    int64_t samples, width;
};

enum status cpu_dataset_open(struct context *cx, const struct options *options,
                             const struct data *shape, struct dataset **dataset);

#endif
