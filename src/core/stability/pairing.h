/* Pairs the components of two decompositions. */
#ifndef CUDAICA_CORE_STABILITY_PAIRING_H
#define CUDAICA_CORE_STABILITY_PAIRING_H

#include "base/context.h"

/* Gives each row a column of its own, so that the sizes of their correlations have the largest sum.
 * Rows that are left over get -1. */
enum status pairing_find(struct context *cx, const double *correlations, int64_t rows,
                         int64_t columns, int64_t *partners);

#endif
