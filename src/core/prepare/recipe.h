/* How the samples for training follow from the recording, once that has been decided. */
#ifndef CUDAICA_CORE_PREPARE_RECIPE_H
#define CUDAICA_CORE_PREPARE_RECIPE_H

#include "core/prepare/prepare.h"
#include "core/store.h"

struct recipe {
    const struct data *recording; /* with only the channels that are kept */
    struct gaps gaps;
    int64_t decimation;
    double highpass;                                                 /* in Hz; 0 for no filter */
    enum { CENTRE_NOTHING, CENTRE_RUNS, CENTRE_STRETCHES } centring; /* where there is no filter */
    int64_t slab_rows; /* at least, where the samples are both filtered and decimated */

    /* Left to recipe_follow, where it centres: the first sample of each part, and its means. */
    struct places centred;
    const double *means;

    /* For messages, as in struct data. */
    const char *excluded;
    bool was_searched;
};

/* Every `step`th sample outside the gaps, as recorded. `rows` must stay where it is. */
enum status recipe_select(struct context *cx, const struct recipe *recipe, int64_t step,
                          struct data *rows);

/* Leaves the samples for training in the store, and describes them in `rows`. `held` is what the
 * store has taken already, or null; if it has those samples, the recording is not read again.
 * `recorded` is a scan of them before their offsets went. Refuses a value that is not finite. */
enum status recipe_follow(struct recipe *recipe, struct store *store, const struct data *held,
                          struct data *rows, struct scan *recorded);

/* Afterwards, the same for some rows of `all`, which has every sample outside the gaps. */
enum status recipe_follow_part(const struct recipe *recipe, struct store *store,
                               const struct data *all, int64_t first, int64_t end,
                               struct data *rows);

#endif
