/* The option `logisticfirst`. From a poor start, the extended rule calls some early mixtures
 * sub-Gaussian, and keeps them mixed. The logistic rule has no such trap. */
#ifndef CUDAICA_SOLVERS_PICARD_FIRST_STAGE_H
#define CUDAICA_SOLVERS_PICARD_FIRST_STAGE_H

#include "solvers/training.h"

#define FIRST_STAGE_GRADIENT 1e-3 /* ends it */

/* Given weights and fixed signs would only be spoiled by it. */
static inline bool first_stage_applies(const struct options *options) {
    return options->logisticfirst == 1 && options->extended > 0 && !options->start.values;
}

/* For a solver other than Picard, which has the stage among its own passes: the weights to go on
 * from. Where the stage does not apply, they are the training's start. */
enum status first_stage_run(const struct training *training, const double **start);

#endif
