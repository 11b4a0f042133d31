/* What a channel's label and unit tell, as amplifiers and people write them. */
#ifndef CUDAICA_LABELS_H
#define CUDAICA_LABELS_H

#include "formats/recording.h"

enum { LABEL_BYTES = 128 };

/* In capitals, and without what only decorates it: "EEG Cz-Ref" and "Cz.." both give CZ. */
void label_core(const char *label, char core[LABEL_BYTES]);
bool labels_match(const char *one, const char *other);

/* Gives each of the `wanted` labels the index of its channel in the input, or -1. The same spelling
 * is preferred, and channels that share a label are taken in turn. */
enum status labels_find(struct context *cx, const struct input *input, const char *const *wanted,
                        int64_t count, int64_t *found);

/* The microvolts in one unit, or 0 if it is no voltage. */
double unit_microvolts(const char *unit);

/* Gives the sensor a type, by its label and its unit, which is empty if unknown. */
void sensor_guess_type(struct sensor *sensor, const char *unit);

/* Whether channels of this BIDS type record something else than the brain. */
bool type_is_auxiliary(const char *type);

#endif
