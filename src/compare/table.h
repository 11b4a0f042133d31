/* What `cudaica compare` prints. Components count from 1. */
#ifndef CUDAICA_COMPARE_TABLE_H
#define CUDAICA_COMPARE_TABLE_H

#include "cudaica.h"
#include "results/results.h"

#include <stdio.h>

struct findings {
    const struct results *sides;
    const char *data_file;
    const cudaica_result *result; /* of cudaica_compare */
};

void table_print(const struct findings *findings, FILE *stream);
enum status table_print_json(struct context *cx, const struct findings *findings, FILE *stream);

#endif
