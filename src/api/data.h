/* The handle that describes the caller's samples. */
#ifndef CUDAICA_API_DATA_H
#define CUDAICA_API_DATA_H

#include "core/data.h"

struct cudaica_data {
    struct data data;
    struct arena arena; /* for the facts */
};

/* Refuses a shape that cannot be, and with `needs_values` a lack of them. */
enum status data_check(struct context *cx, const cudaica_data *handle, bool needs_values);

/* A copy whose facts belong to the context. The values are shared. */
enum status data_copy(struct context *cx, const struct data *data, struct data *copy);

#endif
