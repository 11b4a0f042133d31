/* The key `channels`; doc/data.md defines its lists. */
#ifndef CUDAICA_CHANNEL_CHOICE_H
#define CUDAICA_CHANNEL_CHOICE_H

#include "formats/recording.h"

/* Sets the recording's `channels` and `used` from its input. */
enum status channels_choose(struct context *cx, const struct declaration *declared,
                            struct recording *recording);

#endif
