/* The measures that only the reports need; doc/report.md defines them. They come from the
 * recording and the final matrices, on the host, so they check the back end too. */
#ifndef CUDAICA_QUALITY_H
#define CUDAICA_QUALITY_H

#include "core/data.h"
#include "core/decomposition.h"

/* Fills in the result's `quality`. */
enum status quality_measure(struct context *cx, const struct data *data,
                            struct decomposition *result);

#endif
