/* The labels, types and locations of a set's channels. */
#ifndef CUDAICA_SET_SENSORS_H
#define CUDAICA_SET_SENSORS_H

#include "formats/eeglab/mat_fields.h"
#include "formats/recording.h"

#include <matio.h>

/* The members of `chanlocs` and of `chaninfo` that are needed. */
extern const struct mat_field set_chanlocs_fields[], set_chaninfo_fields[];

/* Leaves the input without sensors unless `chanlocs` has one for each of its channels. */
enum status set_take_sensors(struct context *cx, const char *path, matvar_t *chanlocs,
                             matvar_t *chaninfo, struct input *input);

#endif
