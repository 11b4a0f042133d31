/* A recording as it is written: with all its signals at one rate, and in the format's habits. */
#ifndef CUDAICA_EXPORT_H
#define CUDAICA_EXPORT_H

#include "formats/pieces.h"

/* Raw floats hold the input's channels as they are read, and nothing else. */
enum export_format { EXPORT_FLOATS, EXPORT_SET, EXPORT_BRAINVISION };

struct export_channel {
    int64_t source;                /* in the recording, */
    const struct other_rate *from; /* unless it is resampled from this */
    const float *resampled;
    bool holds_codes, is_magnified;
};

struct export {
    const struct recording *recording; /* of one run, with all its channels */
    struct input input;                /* what the writers describe */
    struct export_channel *channels;
    int64_t *places; /* of each of the recording's channels */
    size_t element_bytes;
    bool is_verbatim;
};

/* The caller may lower `element_bytes` to float32's afterwards. Reads no samples. */
enum status export_plan(struct context *cx, const struct recording *recording,
                        enum export_format format, struct export *export);

/* Comes before any piece is arranged. */
enum status export_resample(struct context *cx, struct export *export);

/* Gives the bytes to write for a piece of the recording: its own, or those put in `room`. Null if a
 * value is too large for float32. Any thread may call it. */
const void *export_arrange(const struct export *export, struct piece piece, void *room);

#endif
