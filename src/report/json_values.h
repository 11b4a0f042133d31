/* Values for Jansson, which takes a null value or container as a failure. That is left in the
 * context, so one check at the end is enough. */
#ifndef CUDAICA_REPORT_JSON_VALUES_H
#define CUDAICA_REPORT_JSON_VALUES_H

#include "base/context.h"
#include "base/text.h"

#include <jansson.h>
#include <math.h>

static inline void put(struct context *cx, json_t *object, const char *name, json_t *value) {
    cx->arena.exhausted |= json_object_set_new(object, name, value) != 0;
}

static inline void append(struct context *cx, json_t *array, json_t *value) {
    cx->arena.exhausted |= json_array_append_new(array, value) != 0;
}

static inline json_t *text(struct context *cx, const char *bytes) {
    return bytes ? json_string(text_as_utf8(cx, bytes)) : json_null();
}

static inline json_t *number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

#endif
