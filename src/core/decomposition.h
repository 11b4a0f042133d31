/* The result of one training, whichever solver made it. Matrices are row-major and double, here and
 * throughout. */
#ifndef CUDAICA_CORE_DECOMPOSITION_H
#define CUDAICA_CORE_DECOMPOSITION_H

#include "core/options.h"
#include "core/stability/repetition.h"

struct pass_progress {
    int64_t pass;  /* from 1, anew after a restart */
    double rate;   /* the learning rate that the pass used, or the length of its step */
    double change; /* squared norm of the pass's change in the weights */
    union {        /* checkpoints fix the size, so solvers share these places */
        struct {
            double angle; /* degrees from the reference change; 0 in the first two passes */
            int64_t sub_gaussian;
        };
        struct {
            double log_likelihood, gain; /* the gain is over the last few passes */
        };
    };
    double gradient; /* the largest entry of the relative gradient, if the solver forms it */
};

/* How Picard went on from another training's weights; see solvers/finish.h. */
struct finish {
    bool was_tried, converged, was_taken; /* under the same rule */
    int64_t iterations;
    double gain, chance; /* in log-likelihood, nats per sample */
    int64_t changed;     /* the components that `chance` allows for; 0 for all */
    bool was_extended;   /* then from the logistic rule to the extended one */
    int64_t extended_iterations;
};

/* A sub-Gaussian source that fixed signs have left mixed. */
struct unseparated_source {
    bool was_found;
    int64_t trained_row; /* the least peaked one */
};

struct training_outcome {
    int64_t passes, restarts;
    int64_t blocks, sign_estimates; /* since the last restart */
    bool converged;
    bool far_from_optimum;         /* though the solver's own test passed */
    bool stalled;                  /* a line search failed */
    struct pass_progress *history; /* one entry per pass since the last restart */
    int64_t history_room;
    struct finish finish;
    struct unseparated_source unseparated;
};

/* By the solver's own test, or by Picard's after it. */
static inline bool training_has_converged(const struct training_outcome *outcome) {
    return outcome->converged || outcome->finish.converged;
}

static inline bool training_has_arrived(const struct training_outcome *outcome) {
    return training_has_converged(outcome) && !outcome->far_from_optimum;
}

/* How the sources were modelled, which decides the score that judges them. */
struct source_model {
    bool extended;   /* else logistic */
    bool is_unknown; /* the weights came from elsewhere, so there is no gradient */
    bool has_bias;
    bool signs_are_fixed;
    int64_t sign_samples; /* from which each sign is estimated; 0 for all, or for none */

    /* A solver that learns its scores finds the final gradient itself, and the above is unused. */
    const void *learned; /* only that solver reads it */
    double learned_gradient;
};

/* What a solver leaves, in the training space and in its own order. */
struct trained {
    double *weights;      /* components x components */
    double *bias, *signs; /* components */
    struct source_model model;
};

struct component {
    int64_t trained_row;
    double orientation, variance;
};

/* Measured only if the options ask for it. */
struct quality {
    double mir;        /* bits per sample; NaN with fewer components than channels */
    double separation; /* bits per sample, at any rank */
    double gradient;   /* the largest entry of the relative gradient over all samples */
    double *kurtosis;  /* components */
};

/* Its arrays belong to the context. Components are in their final order. */
struct decomposition {
    int64_t channels, samples, components;
    const char *device, *engine;
    bool on_gpu;
    int64_t rank;
    double *eigenvalues;     /* channels: of the correlation matrix, descending; 0 for a flat one */
    double *mean;            /* channels */
    double *weights;         /* components x channels */
    double *sphere;          /* channels x channels */
    double *unmixing;        /* components x channels: weights * sphere */
    double *mixing;          /* channels x components: a right inverse of weights * sphere */
    double *bias, *signs;    /* components; a sign is -1 for sub-Gaussian, else 1 */
    double *covariance;      /* components x components, of the activations */
    double *variance_shares; /* components: projected variance over that of all channels */
    bool standardised;       /* the channels were divided by their deviations */
    double pseudo_inverse_error;   /* of pinv(unmixing) as maps, relative to a channel's size */
    const double *trained_weights; /* components x components, as the solver left them */
    const struct component *order; /* from their rows to the components */
    struct source_model model;
    struct training_outcome training;
    struct quality quality;
    struct repetition repetition;
    struct {
        double start, sphere, train, order, quality;
    } seconds;
    int64_t device_bytes; /* allocated on the GPU, without CUDA's own context */
};

#endif
