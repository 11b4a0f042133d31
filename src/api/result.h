/* The handle that holds named numbers, texts and arrays. Everything put in it is copied, and a lack
 * of memory shows in result_finish. */
#ifndef CUDAICA_API_RESULT_H
#define CUDAICA_API_RESULT_H

#include "core/decomposition.h"
#include "core/gpu.h"
#include "core/prepare/prepare.h"

struct cudaica_result {
    struct context cx; /* its memory and its warnings */
    struct item *first, *last;

    /* Of a training, for its activations. */
    const void *dataset;
    const double *trained_weights;
    const struct component *order;

    struct gpu_facts *devices; /* if it describes them */
};

cudaica_result *result_new(void);

/* Frees the result and fails if it is null, or lacks anything that was put in it. */
enum status result_finish(struct context *cx, cudaica_result **result);

/* A null name or text is left out, as context_format gives one for lack of memory. */
void result_put_number(cudaica_result *result, const char *name, double number);
void result_put_text(cudaica_result *result, const char *name, const char *text);

/* The name of a table's cell, such as "row.3.engine". */
const char *result_row_name(cudaica_result *result, int row, const char *column);

/* Returns the copy. For null values it is zeros, to fill in. */
double *result_put_array(cudaica_result *result, const char *name, const double *values,
                         int64_t rows, int64_t columns);

void result_put_warnings(cudaica_result *result, const struct context *from);

/* The items of doc/dev/library.md. Each includes those of the one before. */
void result_put_options(cudaica_result *result, const struct options *options);
void result_put_setting_out(cudaica_result *result, const struct decomposition *so_far,
                            const struct options *options);
void result_put_decomposition(cudaica_result *result, const struct decomposition *decomposition,
                              const struct options *options);

/* After either of the last two, whose "samples" and "means" it makes those of the recording. */
void result_put_prepared(cudaica_result *result, const struct prepared_samples *prepared);

/* Adds what cudaica_describe_components finds. */
struct description;
void result_put_description(cudaica_result *result, const struct description *description);

#endif
