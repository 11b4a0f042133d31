/* Tells the user of the channels that were left out unasked. */
#ifndef CUDAICA_CHANNEL_NOTES_H
#define CUDAICA_CHANNEL_NOTES_H

#include "formats/recording.h"

/* What the list of channels did to one. */
enum mark {
    INCLUDED = 1,
    EXCLUDED = 2,
    PASSED_OVER = 4, /* by `all` or by its type, as it is bad or auxiliary */
};

static inline bool mark_is_used(int marks) {
    return (marks & (INCLUDED | EXCLUDED)) == INCLUDED;
}

/* There are marks for each channel of the input, then for each unread signal. */
enum status channels_explain(struct context *cx, const struct input *input, const int *marks);

#endif
