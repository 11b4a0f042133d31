/* The table of channels that BIDS keeps beside a recording, or above it. */
#ifndef CUDAICA_BIDS_CHANNELS_H
#define CUDAICA_BIDS_CHANNELS_H

#include "formats/recording.h"

/* The _channels.tsv that applies to a recording, or null. */
const char *bids_find_channels(struct context *cx, const char *recording);

/* Gives the input's sensors the types and the bad channels of that table, if there is one. */
enum status bids_take_channels(struct context *cx, const char *recording, struct input *input);

#endif
