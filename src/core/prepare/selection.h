/* Some samples of other data, as data of their own. They are read only when they are asked for. */
#ifndef CUDAICA_CORE_PREPARE_SELECTION_H
#define CUDAICA_CORE_PREPARE_SELECTION_H

#include "core/data.h"

/* The source and the stretches must last, and `rows` must stay where it is. */
void selection_open(const struct data *source, const struct kept_stretch *stretches, int64_t count,
                    int64_t step, struct data *rows);

/* The row that holds that sample of the source, which must be among those selected. */
int64_t selection_row_of(const struct data *rows, int64_t origin);

#endif
