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

#endif
