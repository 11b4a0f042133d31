/* One of the two decompositions, from cudaica or from any program that writes binica's files. */
#ifndef CUDAICA_COMPARE_SIDE_H
#define CUDAICA_COMPARE_SIDE_H

#include "base/context.h"

#include <jansson.h>

struct side {
    const char *weights_file, *sphere_file, *report_file;
    json_t *report; /* null unless it is one of ours; the caller releases it */
    int64_t components;
    double *unmixing; /* components x channels */
};

enum status side_find(struct context *cx, const char *name, struct side *side);

/* The files' sizes tell the element type and the number of components. */
enum status side_read(struct context *cx, int64_t channels, struct side *side);

#endif
