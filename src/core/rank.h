/* The effective rank of a recording, and how many components a job gets from it. */
#ifndef CUDAICA_RANK_H
#define CUDAICA_RANK_H

#include "core/channels.h"
#include "core/options.h"
#include "core/phrase.h"

/* Principal axes of the channels that are not flat. */
struct principal_axes {
    int64_t count;
    int64_t *channel; /* count: which channel each column is */
    double *vectors;  /* count x count, one per row */
    double *values;   /* descending; as many as all channels, the last ones 0 */
};

/* Of the covariance matrix or, if `standardised`, of the correlation matrix. */
enum status principal_axes_find(struct context *cx, const struct channel_statistics *channels,
                                bool standardised, struct principal_axes *axes);

struct rank {
    int64_t rank;
    struct principal_axes correlation;
};

enum status rank_find(struct context *cx, const struct channel_statistics *channels,
                      struct rank *rank);

/* Applies the job's `pca` to the rank: `*kept` is the dimension to reduce to, or 0 for no PCA.
 * `pca auto` also lowers the rank past residue that lies above the rounding. */
enum status rank_choose_pca(struct context *cx, int64_t pca, const struct data *data,
                            const struct channel_statistics *channels, struct rank *rank,
                            int64_t *kept);

/* Adds the likely causes of a deficient rank to an empty phrase. */
enum status rank_explain(struct context *cx, const struct data *data,
                         const struct channel_statistics *channels, const struct rank *rank,
                         struct phrase *phrase);

/* Whether signals were lost, and not only dimensions that held none. */
bool rank_is_lost_to_offsets(const struct channel_statistics *channels, const struct rank *rank);

#endif
