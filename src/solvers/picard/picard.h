/* Picard: the Infomax model without a bias, fitted by preconditioned L-BFGS on all samples at once.
 * Ablin, Cardoso and Gramfort, IEEE Transactions on Signal Processing 66(15), 2018. */
#ifndef CUDAICA_PICARD_H
#define CUDAICA_PICARD_H

#include "core/backend.h"
#include "core/decomposition.h"
#include "solvers/training.h"

/* Trains from the weights `start` on a back end that has had plan_density. Of `state` it fills in
 * the weights and the signs, and a bias of zeros. */
enum status picard_train(const struct training *training, struct infomax_state *state);

#endif
