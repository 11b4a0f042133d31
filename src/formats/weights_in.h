/* WeightsInFile. */
#ifndef CUDAICA_WEIGHTS_IN_H
#define CUDAICA_WEIGHTS_IN_H

#include "base/context.h"

/* Reads a matrix of `components` rows, and of as many columns or `channels`, into row-major
 * order. The file's size tells the shape and the element type. */
enum status weights_in_read(struct context *cx, const char *path, int64_t components,
                            int64_t channels, double **matrix, int64_t *columns);

#endif
