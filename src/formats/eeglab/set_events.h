/* A set's events, and the epochs that it marks for rejection. */
#ifndef CUDAICA_SET_EVENTS_H
#define CUDAICA_SET_EVENTS_H

#include "formats/eeglab/mat_fields.h"
#include "formats/recording.h"

#include <matio.h>

/* The members of `event` and of `reject` that are needed. */
#define TIME_LOCKING "TLE" /* EEGLAB's event for an epoch that has no other */

extern const struct mat_field set_event_fields[], set_reject_fields[];

/* Either may be null. The input must have its shape. */
void set_take_events(struct context *cx, matvar_t *events, matvar_t *reject, struct input *input);

#endif
