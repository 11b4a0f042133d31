#include "formats/eeglab/mat_build.h"

#include "base/text.h"
#include "formats/eeglab/mat_value.h"

#include <math.h>
#include <string.h>

static matvar_t *checked(struct context *cx, matvar_t *variable) {
    cx->arena.exhausted |= !variable;
    return variable;
}

static matvar_t *create(struct context *cx, enum matio_classes class, enum matio_types type,
                        int64_t rows, int64_t columns, void *values) {
    size_t dims[] = {(size_t)rows, (size_t)columns};
    return checked(cx, Mat_VarCreate(NULL, class, type, 2, dims, values, 0));
}

matvar_t *mat_new_empty(struct context *cx) {
    return create(cx, MAT_C_DOUBLE, MAT_T_DOUBLE, 0, 0, NULL);
}

matvar_t *mat_new_number(struct context *cx, double value) {
    return create(cx, MAT_C_DOUBLE, MAT_T_DOUBLE, 1, 1, &value);
}

/* MATLAB's characters are UTF-16. */
matvar_t *mat_new_text(struct context *cx, const char *text) {
    size_t length;
    uint16_t *units = text_as_utf16(cx, text, &length);
    return units ? create(cx, MAT_C_CHAR, MAT_T_UTF16, length > 0, (int64_t)length, units) : NULL;
}

matvar_t *mat_new_matrix(struct context *cx, const double *values, int64_t rows, int64_t columns) {
    if (rows * columns == 0)
        return mat_new_empty(cx);
    double *by_columns = context_doubles(cx, rows * columns);
    if (!by_columns)
        return NULL;
    for (int64_t i = 0; values && i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            by_columns[j * rows + i] = values[i * columns + j];
    return create(cx, MAT_C_DOUBLE, MAT_T_DOUBLE, rows, columns, by_columns);
}

matvar_t *mat_new_indices(struct context *cx, const int64_t *indices, int64_t count) {
    matvar_t *row = mat_new_matrix(cx, NULL, 1, count);
    for (int64_t i = 0; row && i < count; i++)
        ((double *)row->data)[i] = (double)indices[i] + 1;
    return row;
}

/* matio 1.5.30 brought the one function, and deprecated the other. */
matvar_t *mat_create_struct(int rank, size_t *dims, const char **names) {
#ifdef HAVE_MAT_VARCREATESTRUCT2
    return Mat_VarCreateStruct2(NULL, rank, dims, names);
#else
    unsigned count = 0;
    while (names[count])
        count++;
    return Mat_VarCreateStruct(NULL, rank, dims, names, count);
#endif
}

matvar_t *mat_new_struct(struct context *cx, int64_t count) {
    const char *no_fields[] = {NULL};
    return checked(cx, mat_create_struct(2, (size_t[]){1, (size_t)count}, no_fields));
}

matvar_t *mat_new_cells(struct context *cx, matvar_t *first, matvar_t *rest) {
    int others = rest && rest->class_type == MAT_C_CELL ? (int)mat_count(rest) : 0;
    matvar_t *cells = create(cx, MAT_C_CELL, MAT_T_CELL, 1, 1 + others, NULL);
    if (!cells) {
        Mat_VarFree(first);
        return NULL;
    }
    Mat_VarSetCell(cells, 0, first);
    for (int i = 0; i < others; i++)
        Mat_VarSetCell(cells, 1 + i, checked(cx, Mat_VarDuplicate(Mat_VarGetCell(rest, i), 1)));
    return cells;
}

static bool has_field(matvar_t *parent, const char *name) {
    char *const *names = Mat_VarGetStructFieldnames(parent);
    for (unsigned f = 0; f < Mat_VarGetNumberOfFields(parent); f++)
        if (strcmp(names[f], name) == 0)
            return true;
    return false;
}

void mat_put(struct context *cx, matvar_t *parent, const char *name, int64_t index,
             matvar_t *value) {
    if (parent && value && (has_field(parent, name) || Mat_VarAddStructField(parent, name) == 0)) {
        Mat_VarFree(Mat_VarSetStructFieldByName(parent, name, (size_t)index, value));
        return;
    }
    cx->arena.exhausted = true;
    Mat_VarFree(value);
}

void mat_put_number(struct context *cx, matvar_t *parent, const char *name, int64_t index,
                    double value) {
    mat_put(cx, parent, name, index, isnan(value) ? mat_new_empty(cx) : mat_new_number(cx, value));
}

matvar_t *mat_new_row_of_cells(struct context *cx, int64_t count) {
    return create(cx, MAT_C_CELL, MAT_T_CELL, 1, count, NULL);
}

matvar_t *mat_take(matvar_t *parent, size_t field) {
    matvar_t **values = parent->data, *value = values[field];
    values[field] = NULL;
    return value;
}

void mat_drop(struct context *cx, matvar_t *parent, const char *name, const char *member) {
    matvar_t *old = mat_member(parent, name, 0);
    if (mat_count(old) != 1 || !mat_member(old, member, 0))
        return;
    matvar_t *rest = mat_new_struct(cx, 1);
    char *const *names = Mat_VarGetStructFieldnames(old);
    for (unsigned f = 0; f < Mat_VarGetNumberOfFields(old); f++)
        if (strcmp(names[f], member) != 0) {
            matvar_t *value = mat_take(old, f);
            mat_put(cx, rest, names[f], 0, value ? value : mat_new_empty(cx));
        }
    mat_put(cx, parent, name, 0, rest);
}
