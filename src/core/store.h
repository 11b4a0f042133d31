/* A store holds the samples for training while they are screened and prepared, on the device that
 * will train on them. They keep the recording's type, one sample to a row. Like the rest of a back
 * end, it decides nothing. */
#ifndef CUDAICA_CORE_STORE_H
#define CUDAICA_CORE_STORE_H

#include "base/highpass.h"
#include "core/options.h"
#include "core/scan.h"
#include "core/screen/sums.h"

/* Rows of a store: `count` of them, `step` apart. */
struct row_range {
    int64_t first, count, step;
};

/* They speak through the context that opened the store. */
struct store_ops {
    /* Reads all of `from`, which has no more channels or samples than the store was opened for. */
    enum status (*take)(struct store *self, const struct data *from);
    /* Copies rows to `row` and those after it: from a slab, or from later in the store itself. */
    enum status (*move)(struct store *self, int64_t row, const struct store *from,
                        struct row_range rows);

    /* Adds the rows from `first` up to `end`. */
    enum status (*scan)(const struct store *self, int64_t first, int64_t end, struct scan *scan);
    /* Each stretch has a row of levels, one for each channel. */
    enum status (*subtract)(struct store *self, const struct kept_stretch *stretches, int64_t count,
                            const double *levels);
    /* Each stretch by itself. */
    enum status (*filter)(struct store *self, const struct highpass *filter,
                          const struct kept_stretch *stretches, int64_t count);

    /* Another store on the same device, for a part of the recording. It must be closed first. */
    enum status (*open_slab)(struct store *self, int64_t rows, struct store **slab);
    void (*close)(struct store *self);
};

/* The first member of each back end's own structure. */
struct store {
    const struct store_ops *ops;
    struct context *cx;
    struct data rows; /* their shape, and the way to read them */
    struct summer summer;
};

/* Gives `cx` the message of a failure that was left in another context. */
static inline enum status context_pass_on(struct context *cx, const struct context *other,
                                          enum status status) {
    return status == STATUS_OK || cx == other ? status
                                              : FAIL(cx, status, "%s", other->messages.failure);
}

/* From now on it has so many channels. Each back end's `take` begins with this. */
static inline void store_set_width(struct store *store, int64_t channels) {
    store->rows.channels = store->rows.sample_stride = channels;
}

/* Makes the store the place of the data's values. */
static inline void store_lend(struct store *store, struct data *data) {
    data->store = store;
    data->values = store->rows.values;
    data->reader = store->rows.reader;
    data->channel_stride = 1;
    data->sample_stride = store->rows.sample_stride;
}

enum status cpu_store_open(struct context *cx, const struct data *shape, struct store **store);

/* In place of closing it. */
void cpu_store_leave_to_context(struct store *store);

#endif
