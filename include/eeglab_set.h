/* EEGLAB's datasets; doc/eeglab-sets.md lists the variants. */
#ifndef CUDAICA_EEGLAB_SET_H
#define CUDAICA_EEGLAB_SET_H

#include "recording.h"

/* Fills in the recording's input and element type. */
enum status set_describe(struct context *cx, const char *path, struct recording *recording);

/* Every channel of a set that holds its own samples, in memory that the caller frees. */
enum status set_read_samples(struct context *cx, const struct recording *recording, void **values);

/* Finds the file that a set calls `stored`, and checks it against the input's shape. */
enum status set_find_companion(struct context *cx, const char *path, const char *stored,
                               bool own_name_first, struct input *input);

/* Whether a MAT-file of level 5 is whole, and passes the checksums that it has. */
enum status mat_level5_check(struct context *cx, const char *path, int64_t bytes, bool *sound);

#endif
