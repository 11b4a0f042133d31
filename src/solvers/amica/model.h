/* AMICA's loss, relative gradient and curvatures; doc/solvers.md has the symbols. Every row of the
 * weights is scaled so that its component has a mean square of 1. */
#ifndef CUDAICA_SOLVERS_AMICA_MODEL_H
#define CUDAICA_SOLVERS_AMICA_MODEL_H

#include "base/parallel.h"
#include "core/dataset.h"
#include "solvers/amica/density.h"

struct amica_model {
    struct trainer *trainer;
    int64_t n;
    int terms;
    double smoothing;   /* see struct fit_target */
    int64_t samples;    /* those that are not rejected, as for the next */
    double *covariance; /* n x n, about zero */
    struct team team;

    uint64_t *counts; /* n x GRID_NODES, as are the tables */
    struct derivative_pair *tables;
    bool counts_are_new;            /* they are not yet in the histograms of their point */
    double *plain_losses;           /* n */
    double *scratch, *correlations; /* n x n */
    int *pivots;
};

struct amica_point {
    double *weights;
    struct source_density *densities;
    struct histogram *histograms;
    struct loss_table *losses;
    double log_determinant;
    double loss;       /* minus the mean log-likelihood of a sphered sample */
    double plain_loss; /* the same without the smoothing */
    double *gradient, *curvatures;
};

/* What becomes of the densities when a point's losses are found. */
enum density_update {
    KEEP_DENSITIES,
    REFIT_DENSITIES,
    SEARCH_DENSITIES, /* refit, and then try other shapes */
    START_DENSITIES,  /* there are none yet */
};

/* Starts threads, which amica_model_stop ends; after a failure there are none. */
enum status amica_model_start(struct trainer *trainer, int terms, struct amica_model *model);
void amica_model_stop(struct amica_model *model);
void amica_point_alloc(struct context *cx, int64_t n, struct amica_point *point);

void amica_scale_rows(struct amica_model *model, double *weights);

enum status amica_find_determinant(struct amica_model *model, struct amica_point *point);

/* These three fill in a point from its weights, in this order. The second reads no samples. */
enum status amica_count(struct amica_model *model, struct amica_point *point);
void amica_find_losses(struct amica_model *model, struct amica_point *point,
                       enum density_update update);
enum status amica_find_gradient(struct amica_model *model, struct amica_point *point);

/* Each sample's log-likelihood, rejected ones too, from the densities themselves and no table. */
enum status amica_sample_likelihoods(struct amica_model *model, const struct amica_point *point,
                                     double *likelihoods);

#endif
