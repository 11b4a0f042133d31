/* Picard: the Infomax model without a bias, fitted by preconditioned L-BFGS on all samples at once.
 * Ablin, Cardoso and Gramfort, IEEE Transactions on Signal Processing 66(15), 2018. */
#ifndef CUDAICA_PICARD_H
#define CUDAICA_PICARD_H

#include "solvers/picard/model.h"
#include "solvers/solver.h"

extern const struct solver picard_solver;

enum status picard_train(const struct training *training);

#endif
