/* What a piece of work has to say: why it failed, its warnings and notes, and its log. */
#ifndef CUDAICA_BASE_MESSAGES_H
#define CUDAICA_BASE_MESSAGES_H

#include "base/arena.h"

#include <stdarg.h>

enum { MESSAGE_BYTES = 10000 }; /* room for two paths of PATH_MAX */

enum message_kind {
    MESSAGE_LOG,     /* progress, which is not kept */
    MESSAGE_NOTE,    /* worth knowing, but no reason to doubt the result */
    MESSAGE_WARNING, /* a reason to doubt it */
};

struct listener {
    void (*hear)(void *user, enum message_kind kind, const char *text); /* may be null */
    void *user;
};

struct warning {
    struct warning *next;
    bool is_note;
    char text[];
};

static inline enum message_kind warning_kind(const struct warning *warning) {
    return warning->is_note ? MESSAGE_NOTE : MESSAGE_WARNING;
}

/* Starts as all zeros, plus a listener. */
struct messages {
    struct listener listener;
    char failure[MESSAGE_BYTES];
    struct warning *warnings; /* and notes, oldest first */
};

/* Control characters are taken out of every text. The arena holds the texts that are kept. */
void messages_say(struct messages *messages, struct arena *arena, enum message_kind kind,
                  const char *format, va_list arguments);
void messages_set_failure(struct messages *messages, const char *format, va_list arguments);

/* Notes do not count. */
int messages_count_warnings(const struct messages *messages);

#endif
