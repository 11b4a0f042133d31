/* One component's values, counted on the grid. */
#ifndef CUDAICA_SOLVERS_AMICA_HISTOGRAM_H
#define CUDAICA_SOLVERS_AMICA_HISTOGRAM_H

#include "solvers/amica/grid.h"

#include <stdint.h>

struct histogram {
    int first, end;           /* the nodes that any value has touched */
    float shares[GRID_NODES]; /* of the samples */
};

void histogram_from_counts(const uint64_t *counts, struct histogram *histogram);

/* The first node's value up to which that share of the samples lies. */
double histogram_quantile(const struct histogram *histogram, double share);

/* The excess kurtosis. */
double histogram_kurtosis(const struct histogram *histogram);

/* The heights of `bins` even bins from `low` to `high`, as a probability density. */
void histogram_rebin(const struct histogram *histogram, double low, double high, int bins,
                     double *heights);

#endif
