/* The map from centred channels to the space in which the weights are trained. */
#ifndef CUDAICA_SPHERING_H
#define CUDAICA_SPHERING_H

#include "core/options.h"
#include "core/rank.h"

struct training_space {
    int64_t channels, components;
    bool reduced;      /* by PCA: `project` then goes into the weights, not into the sphere */
    bool standardised; /* the channels are divided by their deviations first */
    double *project;   /* components x channels */
    double *lift;      /* channels x components; project * lift = I */
    double *start;     /* components x components: the default first weights */
};

/* `pca` is the dimension to reduce to, or 0; `sphering` is a SPHERING_ value. */
enum status training_space_find(struct context *cx, const struct channel_statistics *channels,
                                const struct rank *rank, int64_t pca, int64_t sphering,
                                struct training_space *space);

/* The first weights in this space: those given, or else its own. */
enum status training_space_start(struct context *cx, const struct training_space *space,
                                 const struct start *given, const double **start);

#endif
