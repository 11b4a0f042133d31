/* The logistic rule spreads a sub-Gaussian source evenly over any Gaussian ones. Each mixture is
 * then so nearly Gaussian that the extended rule may not find the source again. */
#ifndef CUDAICA_SOLVERS_PICARD_HIDDEN_SOURCES_H
#define CUDAICA_SOLVERS_PICARD_HIDDEN_SOURCES_H

#include "core/dataset.h"

/* Rotates the nearly Gaussian components to the axes of their fourth moments (Cardoso's FOBI,
 * 1989), if that shows a clearly sub-Gaussian one. Otherwise the weights stay as they are. */
enum status hidden_sources_uncover(struct trainer *trainer, double *weights);

#endif
