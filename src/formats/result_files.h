/* The files that a decomposition leaves under one stem. */
#ifndef CUDAICA_FORMATS_RESULT_FILES_H
#define CUDAICA_FORMATS_RESULT_FILES_H

#include "base/context.h"

extern const char *const result_extensions[]; /* ends with null */

/* The stem, from itself or from the name of any of its files. Null for lack of memory. */
const char *result_stem(struct context *cx, const char *name);

struct stored_matrix {
    int64_t rows, columns;
    bool wide;          /* float64, and else float32 */
    const void *stored; /* the file's bytes */
    double *values;     /* row-major */
};

/* Takes the shape and the type, and fills in the rest. `role` names the file in messages. */
enum status result_matrix_read(struct context *cx, const char *role, const char *path,
                               struct stored_matrix *matrix);

#endif
