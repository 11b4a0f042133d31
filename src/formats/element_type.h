/* What the bytes of a file without a header appear to be. */
#ifndef CUDAICA_ELEMENT_TYPE_H
#define CUDAICA_ELEMENT_TYPE_H

#include "base/context.h"

enum element_type {
    ELEMENT_UNKNOWN,
    ELEMENT_FLOAT32,
    ELEMENT_FLOAT64,
    ELEMENT_BIG_ENDIAN_FLOAT32,
    ELEMENT_BIG_ENDIAN_FLOAT64,
    ELEMENT_INTEGER,
};

/* Judges the file's first `bytes` by pieces from all over them. Without clear evidence the type is
 * unknown, so any other answer is reason enough to refuse a file. */
enum status element_type_guess(struct context *cx, const char *path, int64_t bytes,
                               enum element_type *type);

/* For values that must be float32 or float64, and may be too few for a guess: the likelier. */
enum status element_type_choose(struct context *cx, const void *values, int64_t bytes,
                                enum element_type *type);

const char *element_type_name(enum element_type type);

#endif
