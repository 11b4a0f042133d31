/* The sidecars of a recording that is written, for what its own format cannot hold. */
#ifndef CUDAICA_BIDS_WRITER_H
#define CUDAICA_BIDS_WRITER_H

#include "formats/recording.h"

#include <stdio.h>

enum { MOST_SIDECARS = 6 };

struct sidecar_contents {
    const struct input *input;
    const char *source, *output; /* the recordings' paths */
    bool is_average_referenced;
};

struct sidecar {
    const char *path;
    const char *original; /* for a copy, which the subject's other recordings share */
    enum status (*write)(struct context *cx, const struct sidecar_contents *contents,
                         const struct sidecar *sidecar, FILE *stream);
};

/* An output with a BIDS name gets them all. Any other gets a table of channels, if that would say
 * more than the recording does. Returns how many there are. */
int bids_plan_sidecars(struct context *cx, const struct sidecar_contents *contents,
                       struct sidecar sidecars[MOST_SIDECARS]);

#endif
