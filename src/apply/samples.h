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

/* That which recording_checksum gives for these channels alone, in this order. */
enum status view_checksum(struct context *cx, const struct view *view, uint32_t *checksum);

/* The covariance, to within a factor, of the components, or of the channels if `unmixing` is null.
 * Windows that are not finite are left out. If `locally`, each short window is centred by itself
 * and counts alike, so that drift and bursts do not matter. */
enum status view_covariance(struct context *cx, const struct view *view, const double *unmixing,
                            int64_t components, bool locally, double **covariance);

/* The excess kurtosis of each component. */
enum status view_kurtosis(struct context *cx, const struct view *view, const double *unmixing,
                          int64_t components, double **kurtosis);

/* Subtracts maps x unmixing x sample from each sample. `maps` has a row for each component. */
enum status view_subtract(struct context *cx, const struct view *view, const double *unmixing,
                          const double *maps, int64_t components);

#endif
