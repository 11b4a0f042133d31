/* ICASSO's index of stability, Iq: Himberg, Hyvarinen and Esposito, 2004. */
#ifndef CUDAICA_CORE_STABILITY_CLUSTERING_H
#define CUDAICA_CORE_STABILITY_CLUSTERING_H

#include "core/stability/similarity.h"

/* The rows are the components of several runs, `width` from each. Clusters them by average linkage
 * into `width` clusters, and gives each component of the first run the index of its cluster. */
enum status clustering_find_stability(struct context *cx, struct unit_rows rows, double *stability);

/* The memory that this takes. */
double clustering_bytes(double rows, double width);

#endif
