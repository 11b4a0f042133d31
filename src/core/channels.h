/* What each channel's samples are like, and the faults that show there. */
#ifndef CUDAICA_CHANNELS_H
#define CUDAICA_CHANNELS_H

#include "formats/recording.h"

#include <math.h>
#include <string.h>

struct channel_statistics {
    int64_t count;
    double *least, *most;
    double *mean, *deviation;
    double *covariance; /* count x count */
    double rounding;    /* the relative error allowed for in a stored value */
};

/* Copies `count` channels of one sample, from channel `first` on. The checks on the data reach the
 * samples through this alone. */
static inline void fetch_values(const struct recording *recording, int64_t t, int64_t first,
                                int64_t count, double *values) {
    int64_t start = t * recording->channels + first;
    if (recording->element_bytes == sizeof(double)) {
        memcpy(values, (const double *)recording->values + start, (size_t)count * sizeof(double));
        return;
    }
    const float *stored = (const float *)recording->values + start;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        values[i] = stored[i];
}

static inline void fetch_sample(const struct recording *recording, int64_t t, double *values) {
    fetch_values(recording, t, 0, recording->channels, values);
}

/* Allocates the statistics and fills in the extremes. Refuses a NaN or an infinity. */
enum status channels_scan(struct context *cx, const struct recording *recording,
                          struct channel_statistics *channels);

/* Takes sums of products in `covariance`, and finishes it and the deviations. */
enum status channels_finish(struct context *cx, const struct recording *recording,
                            struct channel_statistics *channels);

/* The variance of the channels' sum over the sum of their variances: 1 if they are independent. */
double channels_share_in_sum(const struct channel_statistics *channels);

/* Constant, or varying by no more than the rounding of its offset. */
static inline bool channel_is_flat(const struct channel_statistics *channels, int64_t channel) {
    return channels->least[channel] == channels->most[channel] ||
           channels->deviation[channel] <= 2 * channels->rounding * fabs(channels->mean[channel]);
}

/* The number by which the user knows a channel. */
static inline int64_t channel_number(const struct recording *recording, int64_t channel) {
    return (recording->used ? recording->used[channel] : channel) + 1;
}

/* Only for an input that has sensors. */
static inline const struct sensor *channel_sensor(const struct recording *recording,
                                                  int64_t channel) {
    return &recording->input.sensors[channel_number(recording, channel) - 1];
}

#endif
