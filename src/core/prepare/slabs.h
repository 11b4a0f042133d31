/* The screening and the filter need every sample, but with `decimate` the store has room for only
 * some. The others then pass through a slab, a part of the recording at a time. */
#ifndef CUDAICA_CORE_PREPARE_SLABS_H
#define CUDAICA_CORE_PREPARE_SLABS_H

#include "core/store.h"

/* These follow from the shape and the filter alone, since the rounding depends on them. */
int64_t slab_usual_rows(const struct data *shape);
int64_t slab_rows(const struct data *shape, double cutoff, int64_t least);

struct slab_summer {
    struct summer summer;
    const struct data *rows;
    struct store *slab;
};

/* Makes the screening's sums over the rows, which must have no more samples in a span than the slab
 * has room for. `sums` must stay where it is. */
void slab_summer_open(const struct data *rows, struct store *slab, struct slab_summer *sums);

/* Filters the rows of `all` from `first` up to `end`, and adds them to the scan as they were
 * recorded. Puts the rows of `kept`, which are among those, into the store. */
enum status slabs_filter(struct store *store, const struct data *all, int64_t first, int64_t end,
                         const struct data *kept, double cutoff, int64_t least_rows,
                         struct scan *recorded);

#endif
