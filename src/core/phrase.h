/* The parts of messages about the data: lists of channels and of samples. */
#ifndef CUDAICA_PHRASE_H
#define CUDAICA_PHRASE_H

#include "core/data.h"

enum { MOST_NAMED = 8, PHRASE_BYTES = 1024 };

/* Starts as all zeros. What does not fit is cut off. */
struct phrase {
    char text[PHRASE_BYTES];
};

PRINTF_LIKE(2) void phrase_add(struct phrase *phrase, const char *format, ...);

/* "7", or "7 (Cz)" if it has a label. */
struct phrase channel_name(const struct data *data, int64_t channel);

/* Adds "channel 7", "channels 1 to 16, 20" or "all channels but 2, 6". Returns how many. */
int64_t phrase_add_channels(struct phrase *phrase, const struct data *data, const bool *chosen);

/* Adds the samples whose mark has a bit of `mask`, as "samples 101 to 228 (1.00 to 2.27 s)".
 * Returns how many. */
int64_t phrase_add_samples(struct phrase *phrase, const struct data *data, const uint8_t *marks,
                           unsigned mask);

/* What to do about the samples that a message has named, with the options that do it. */
struct phrase how_to_leave_out(const struct data *data, const uint8_t *marks, unsigned mask);

#endif
