/* The work on a recording's samples. Activations are not centred, as in EEGLAB. */
#ifndef CUDAICA_APPLY_SAMPLES_H
#define CUDAICA_APPLY_SAMPLES_H

#include "formats/recording.h"

/* Some channels of a recording that has all of them read. */
struct view {
    struct recording *recording;
    const int64_t *indices;
    int64_t channels;
};

/* Subtracts maps x unmixing x sample from each sample. `maps` has a row for each component. */
enum status view_subtract(struct context *cx, const struct view *view, const double *unmixing,
                          const double *maps, int64_t components);

#endif
