/* The list after --remove. */
#ifndef CUDAICA_COMPONENT_LIST_H
#define CUDAICA_COMPONENT_LIST_H

#include "base/context.h"

/* Indices from 0, ascending. */
struct component_choice {
    int64_t *removed, *kept;
    int64_t removed_count, kept_count;
};

enum status components_choose(struct context *cx, const char *list, int64_t components,
                              struct component_choice *choice);

#endif
