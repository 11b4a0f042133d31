/* Every sample that a decimated dataset could have held, prepared and sphered as its own were. They
 * are read again and pass through its device in parts, so that they need little memory. */
#ifndef CUDAICA_API_FULL_RATE_H
#define CUDAICA_API_FULL_RATE_H

#include "api/dataset.h"

/* The trainer holds the rows from `first_row` on. It and its context last only for the call. */
typedef enum status part_visitor(void *user, struct trainer *trainer, int64_t first_row);

/* `all` comes from recipe_select, with a step of 1. Needs BLAS. */
enum status full_rate_visit(struct context *cx, const cudaica_dataset *dataset,
                            const struct data *all, part_visitor *visit, void *user);

#endif
