/* What a channel records, by its label and its unit. The types are those of BIDS. */
#ifndef CUDAICA_CHANNEL_TYPES_H
#define CUDAICA_CHANNEL_TYPES_H

#include "formats/recording.h"

#define MICROVOLTS "\xC2\xB5V"

/* The microvolts in one unit, or 0 if it is no voltage. */
double unit_microvolts(const char *unit);

/* Gives the sensor its type and unit. `unit` is the file's, and empty if unknown. Returns what the
 * file's values must be multiplied by. */
double sensor_guess_type(struct sensor *sensor, const char *unit);

/* Mends the guesses that only the other channels show to be wrong. */
void sensors_review_types(struct context *cx, const char *path, struct input *input);

/* Takes a type as EEGLAB or MNE-Python spell it, where anything unknown may be the brain. */
void sensor_take_free_type(struct sensor *sensor, const char *type);

/* Whether the label is that of a channel of trigger codes. */
bool label_is_trigger(const char *label);

/* Whether channels of this BIDS type record something else than the brain. */
bool type_is_auxiliary(const char *type);

/* A type in the spelling of BIDS, or in one that MNE-Python knows in a set. */
const char *type_for_bids(const struct sensor *sensor);
const char *type_for_set(const struct sensor *sensor);

#endif
