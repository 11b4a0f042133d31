/* The search for sub-Gaussian sources that a rule with fixed signs took for super-Gaussian. */
#ifndef CUDAICA_SOLVERS_SUB_GAUSSIAN_H
#define CUDAICA_SOLVERS_SUB_GAUSSIAN_H

#include "solvers/training.h"

enum status sub_gaussian_find(struct trainer *trainer, const struct trained *trained,
                              struct unseparated_source *source);

#endif
