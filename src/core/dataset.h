/* A back end holds the samples and does the heavy work on them. It decides nothing.
 *
 * A dataset is the sphered samples, and is read-only once it is made. A trainer is one run on them,
 * with its own context and buffers, so several may work at once, each on its own thread. */
#ifndef CUDAICA_CORE_DATASET_H
#define CUDAICA_CORE_DATASET_H

#include "core/data.h"
#include "core/distribution.h"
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

/* What a trainer's rough sums offer. */
struct roughness {
    double resolution; /* the gradient down to which they hold; 0 if they would be no faster */
    /* Weights with no more significant bits are summed sooner, and slope_by_square is then only an
     * estimate. 0 if none are. */
    int quick_bits;
};

/* Time courses to be sorted and described, each divided by its unit first. */
struct time_courses {
    int64_t count;
    const double *weights; /* a row for each, to multiply a sample by; null for its own values */
    const double *units;   /* rough sizes, which bring any scale into float32's range */
    double gain;           /* of the tanh that the balance is for; 0 for no balance */
    struct distribution_figures *figures;
};

/* The score of u = weights * sample + bias, as in core/activations.h. */
struct score_rule {
    const double *weights, *bias, *signs;
    bool extended;
};

struct algebra;
struct dataset;
struct gpu_facts;
struct trainer;
struct infomax_plan;
struct infomax_pass;
struct infomax_state;
struct derivative_pair;
struct log_term;
struct network;
struct signal_plan;
struct signals;

/* `load`, `scatter` and `transform` make a dataset. They are called once each, in that order, and
 * speak through the context that opened it. If the data are in a store on the same device, they
 * must be those that the dataset was opened for, and `transform` may overwrite them. */
struct dataset_ops {
    /* Returns each channel's mean, which the next three subtract, so it must last. The caller may
     * put another in its place before `transform`. */
    enum status (*load)(struct dataset *self, const struct data *data, double *mean);
    /* channels x channels sums of products. */
    enum status (*scatter)(struct dataset *self, double *sums);
    /* Of the centred channels, so before `transform`. Only if `can_sort`. */
    enum status (*describe)(struct dataset *self, const struct time_courses *channels);
    /* From now on it holds matrix * sample, in float32 if the precision is mixed. The matrix is
     * rows x channels, and must last. */
    enum status (*transform)(struct dataset *self, const double *matrix, int64_t rows);

    /* The same sphered samples on another card. Only if `on_gpu`. */
    enum status (*copy)(const struct dataset *self, struct context *cx,
                        const struct gpu_facts *facts, int card, const struct options *options,
                        struct dataset **copy);
    enum status (*open_trainer)(const struct dataset *self, struct context *cx,
                                const struct options *options, struct trainer **trainer);
    void (*close)(struct dataset *self); /* after its trainers */
};

/* What `transform` was given. */
struct sphering_map {
    const double *matrix;
    int64_t channels;
};

/* This and struct trainer are the first members of each back end's own structures. */
struct dataset {
    const struct dataset_ops *ops;
    const char *device;
    bool on_gpu, can_sort;
    int64_t samples, width; /* the width is the channels at first, and then the components */
    struct sphering_map map;
    int64_t device_bytes;
};

/* Weights are width x width. */
struct trainer_ops {
    /* From now on the trainer's sample t is the dataset's sample drawn[t]. It comes before any
     * other operation, and the list must last. */
    enum status (*resample)(struct trainer *self, const int64_t *drawn);

    /* width x width sums of products. */
    enum status (*scatter)(struct trainer *self, double *sums);
    /* These two are of weights * sample, in the precision of the dataset. */
    enum status (*side_sums)(struct trainer *self, const double *weights, struct side_sums *sums);
    enum status (*project)(struct trainer *self, const double *weights, int64_t first,
                           int64_t count, double *values); /* count x width */

    /* For the measures of quality, and only if `can_sort`. The sums are of score(u_i) u_j. */
    enum status (*describe)(struct trainer *self, const struct time_courses *components);
    enum status (*score_products)(struct trainer *self, const struct score_rule *rule,
                                  double *sums);

    /* For core/describe. The plan must last. The network takes and gives `count` rows. */
    enum status (*open_signals)(struct trainer *self, const struct signal_plan *plan,
                                struct signals **signals);
    enum status (*run_network)(struct trainer *self, const struct network *network,
                               const float *inputs, int64_t count, float *outputs);

    /* Each `plan` comes before the operation that follows it, and names the engine. Only
     * plan_density may be called again. */
    enum status (*plan_infomax)(struct trainer *self, const struct infomax_plan *plan);
    enum status (*infomax_pass)(struct trainer *self, const struct infomax_pass *pass,
                                struct infomax_state *state);
    enum status (*plan_density)(struct trainer *self);
    /* A pair, between which the host can work while a GPU does. Their matrices may also lie in the
     * memory of the trainer's algebra. */
    enum status (*begin_density)(struct trainer *self, const double *weights);
    enum status (*end_density)(struct trainer *self, struct density_sums *sums);

    /* Rough sums are in a lower precision, which suits sphered samples alone. Their plan may be
     * repeated, and follows plan_density and any open_algebra; end_density ends them. */
    struct roughness (*roughness)(const struct trainer *self);
    enum status (*plan_rough_density)(struct trainer *self);
    enum status (*begin_rough_density)(struct trainer *self, const double *weights);
    /* The device's solvers/algebra.h, or null where the host's is as fast. The operation may be
     * null too. Matrices that were placed for an earlier caller are given out again. */
    enum status (*open_algebra)(struct trainer *self, struct algebra **algebra);

    /* AMICA's, which are of u = weights * sample and follow plan_density too. solvers/amica/grid.h
     * has the types; counts and tables are width x GRID_NODES. */
    enum status (*plan_amica)(struct trainer *self);
    /* The next two pass over the samples marked here. The marks must last. */
    enum status (*leave_out)(struct trainer *self, const bool *rejected);
    enum status (*histograms)(struct trainer *self, const double *weights, uint64_t *counts);
    /* width x width sums of score(u_i) u_j and of slope(u_i) u_j^2, as good as float32. */
    enum status (*scores)(struct trainer *self, const double *weights,
                          const struct derivative_pair *tables, double *score_by_value,
                          double *slope_by_square);
    /* For every sample, the sum of ln p(u_i). The terms are width x term_count. */
    enum status (*log_densities)(struct trainer *self, const double *weights,
                                 const struct log_term *terms, int term_count, double *sums);

    int64_t (*device_bytes)(const struct trainer *self); /* null for none */
    void (*close)(struct trainer *self);
};

struct trainer {
    const struct trainer_ops *ops;
    struct context *cx;
    const char *engine; /* a literal */
    int64_t samples, width;
    struct sphering_map map;
    bool can_sort;
};

enum status cpu_dataset_open(struct context *cx, const struct options *options,
                             const struct data *shape, struct dataset **dataset);

#endif
