/* What is done to the channels once the components are removed. */
#ifndef CUDAICA_APPLY_REPAIR_H
#define CUDAICA_APPLY_REPAIR_H

#include "formats/recording.h"

struct repair_request {
    const char *const *bad_labels, *const *bad_reasons; /* to mark, besides those that are marked */
    int64_t bad_count;
    bool interpolates; /* each bad channel that has a place on the scalp, which is then good */
    bool takes_average_reference;
};

/* Both steps are weighted sums of the decomposed channels, after their cleaning. */
struct repair {
    int64_t rebuilt_count;
    int64_t *rebuilt;    /* the recording's channels that are interpolated */
    double *weights;     /* a row for each of those */
    double *average;     /* null if the reference stays */
    bool *is_referenced; /* for each of the recording's channels */
};

/* Whether a bad channel would be interpolated from the `count` decomposed channels, `indices`. */
bool repair_can_interpolate(const struct input *input, const int64_t *indices, int64_t count,
                            const struct sensor *bad);

/* `indices` are the recording's for the `count` decomposed channels. Changes the sensors' marks. */
enum status repair_plan(struct context *cx, const struct repair_request *request,
                        struct input *input, const int64_t *indices, int64_t count,
                        struct repair *repair);

#endif
