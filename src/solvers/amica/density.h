/* One source's density, a mixture of generalised Gaussians, and its fit to a histogram:
 *
 *     p(u) = sum of alpha beta exp(-|beta (u - mu)|^rho) / (2 Gamma(1 + 1 / rho)) */
#ifndef CUDAICA_SOLVERS_AMICA_DENSITY_H
#define CUDAICA_SOLVERS_AMICA_DENSITY_H

#include "solvers/amica/histogram.h"

enum term_parameter { LOG_ALPHA, MU, LOG_BETA, RHO, TERM_PARAMETERS };
enum { MOST_PARAMETERS = MOST_TERMS * TERM_PARAMETERS };

/* Checkpoints hold this as it is. */
struct source_density {
    double damping; /* of the next step of its fit */
    double terms[MOST_TERMS][TERM_PARAMETERS];
};

/* What a density is fitted to. Smoothing, in deviations, rounds the tip of every term. */
struct fit_target {
    const struct histogram *histogram;
    int terms;
    double smoothing;
};

/* -ln p at a histogram's nodes, and its mean over the samples. */
struct loss_table {
    double mean;
    float at[GRID_NODES];
};

/* Means over the samples of the derivatives of ln p, and of their products. The parameters run
 * term by term, and mu is in units of its term's width. */
struct density_derivatives {
    double gradient[MOST_PARAMETERS];
    double information[MOST_PARAMETERS][MOST_PARAMETERS]; /* the lower triangle */
};

struct log_term density_log_term(const double *parameters);

/* `derivatives` may be null. */
void density_evaluate(const struct source_density *density, const struct fit_target *target,
                      struct loss_table *loss, struct density_derivatives *derivatives);

/* Takes a few steps from the present parameters, none of which raises the loss. */
void density_refit(struct source_density *density, const struct fit_target *target,
                   struct loss_table *loss);

/* Fits afresh from several shapes. One replaces the density if it lowers `loss->mean` by more than
 * the margin. */
void density_search(struct source_density *density, const struct fit_target *target, double margin,
                    struct loss_table *loss);

#endif
