/* The values in matio's variables. Every function takes null for a variable that is absent. */
#ifndef CUDAICA_MAT_VALUE_H
#define CUDAICA_MAT_VALUE_H

#include "base/context.h"

#include <matio.h>

double mat_count(const matvar_t *variable);
bool mat_is_struct(const matvar_t *variable);
matvar_t *mat_member(matvar_t *parent, const char *name, int64_t index);

/* Whether it is a full array of real numbers, which may be integers. */
bool mat_is_real(const matvar_t *variable);

/* An element of such an array, which must have been read. */
double mat_element(const matvar_t *variable, int64_t index);

/* NaN for anything but one real number. */
double mat_number(const matvar_t *variable);

/* Empty for anything but text, and without the blanks that pad labels from EDF files. */
const char *mat_text(struct context *cx, const matvar_t *variable);

#endif
