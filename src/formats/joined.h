/* Several recordings as one, with the channels of the first. */
#ifndef CUDAICA_JOINED_H
#define CUDAICA_JOINED_H

#include "formats/recording.h"

struct joined_run {
    const char *path;
    struct recording recording; /* described, with all its channels */
    int64_t *channels;          /* for each of the first run's, this run's index or -1 */
};

/* Describes the whole, but for the channels used. The runs must outlive it. */
enum status joined_describe(struct context *cx, struct joined_run *runs, int64_t count,
                            struct recording *whole);

/* Refuses a run that lacks a channel which is used. Channels that are not may be read all the same,
 * and are zero in such a run. */
enum status joined_check_channels(struct context *cx, const struct recording *whole);

#endif
