/* A blink is a peak over the eyes, high-passed at 1 Hz, of more than 100 uV and three deviations.
 */
#ifndef CUDAICA_DESCRIBE_BLINKS_H
#define CUDAICA_DESCRIBE_BLINKS_H

#include "core/describe/segments.h"

struct blinks {
    int64_t count; /* 0 if there are too few to measure, or their map is no blink's */
    double *map;   /* the sum of the channels' values at the peaks */
    int64_t middle_segment, middle_row;
};

/* `front` weighs the channels into the signal over the eyes, in microvolts. */
enum status blinks_find(struct context *cx, const struct segments *segments, const double *front,
                        struct blinks *blinks);

/* Whether a map, with that stride between its channels, is strong over the eyes. */
bool blinks_could_have_map(const struct data *data, const double *front, const double *map,
                           int64_t stride);

#endif
