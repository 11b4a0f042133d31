/* What each channel's samples are like, and the faults that show there. */
#ifndef CUDAICA_CHANNELS_H
#define CUDAICA_CHANNELS_H

#include "core/data.h"

#include <math.h>
#include <string.h>

struct channel_statistics {
    int64_t count;
    double *least, *most;
    double *mean, *deviation;
    double *covariance;   /* count x count */
    double rounding;      /* the relative error allowed for in a stored value */
    const double *errors; /* absolute ones besides, as in struct data */
};

/* Allocates the statistics and fills in the extremes. Refuses a NaN or an infinity. */
enum status channels_scan(struct context *cx, const struct data *data,
                          struct channel_statistics *channels);

/* Fails, and says where such values are and how to leave them out. */
enum status channels_refuse_non_finite(struct context *cx, const struct data *data);

/* Takes sums of products in `covariance`, and finishes it and the deviations. */
enum status channels_finish(struct context *cx, const struct data *data,
                            struct channel_statistics *channels);

/* The variance of the channels' sum over the sum of their variances: 1 if they are independent. */
double channels_share_in_sum(const struct channel_statistics *channels);

/* Constant, or varying by no more than the rounding of its offset or of its file's step. */
static inline bool channel_is_flat(const struct channel_statistics *channels, int64_t channel) {
    return channels->least[channel] == channels->most[channel] ||
           (channels->errors && channels->deviation[channel] <= channels->errors[channel]) ||
           channels->deviation[channel] <= 2 * channels->rounding * fabs(channels->mean[channel]);
}

#endif
