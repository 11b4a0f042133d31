/* AMICA's model, in which each source has its own mixture of generalised Gaussians: Palmer,
 * Kreutz-Delgado and Makeig, 2012. It is fitted on histograms, by Picard's optimiser. */
#ifndef CUDAICA_SOLVERS_AMICA_AMICA_H
#define CUDAICA_SOLVERS_AMICA_AMICA_H

#include "solvers/solver.h"

extern const struct solver amica_solver;

enum status amica_train(const struct training *training);

#endif
