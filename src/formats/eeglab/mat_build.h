/* Makes and edits matio's variables. A failure gives null and marks the context as exhausted, and
 * every function takes null, so one check at the end is enough. */
#ifndef CUDAICA_MAT_BUILD_H
#define CUDAICA_MAT_BUILD_H

#include "base/context.h"

#include <matio.h>

matvar_t *mat_new_empty(struct context *cx);
matvar_t *mat_new_number(struct context *cx, double value);
matvar_t *mat_new_text(struct context *cx, const char *text);

/* From row-major values, or zeros if they are null. */
matvar_t *mat_new_matrix(struct context *cx, const double *values, int64_t rows, int64_t columns);

/* A row that counts from 1 where the indices count from 0. */
matvar_t *mat_new_indices(struct context *cx, const int64_t *indices, int64_t count);

/* `names` ends with a null. This one takes no context. */
matvar_t *mat_create_struct(int rank, size_t *dims, const char **names);

/* A row of elements that have no fields yet. */
matvar_t *mat_new_struct(struct context *cx, int64_t count);

/* A row of `first`, which it takes, and copies of the cells of `rest`. */
matvar_t *mat_new_cells(struct context *cx, matvar_t *first, matvar_t *rest);

/* Takes the value, and frees the one that it replaces. Adds the field if need be. */
void mat_put(struct context *cx, matvar_t *parent, const char *name, int64_t index,
             matvar_t *value);

/* NaN becomes an empty array. */
void mat_put_number(struct context *cx, matvar_t *parent, const char *name, int64_t index,
                    double value);

/* A row of cells, which the caller must all fill with Mat_VarSetCell. */
matvar_t *mat_new_row_of_cells(struct context *cx, int64_t count);

/* Replaces the struct in one of the parent's fields by one that lacks the member. */
void mat_drop(struct context *cx, matvar_t *parent, const char *name, const char *member);

/* Moves a field's value out of a struct of one element. The caller owns it. */
matvar_t *mat_take(matvar_t *parent, size_t field);

#endif
