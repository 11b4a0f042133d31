/* Picard: the Infomax model without a bias, fitted by preconditioned L-BFGS on all samples at once.
 * Ablin, Cardoso and Gramfort, IEEE Transactions on Signal Processing 66(15), 2018. */
#ifndef CUDAICA_PICARD_H
#define CUDAICA_PICARD_H

#include "core/backend.h"
#include "cudaica.h"

/* Trains from the weights `start` on a back end that has had plan_density. Of `state` it fills in
 * the weights and the signs, and a bias of zeros. */
enum status picard_train(struct context *cx, const struct job *job, struct backend *backend,
                         const double *start, struct infomax_state *state,
                         struct training_outcome *outcome);

#endif
