#include "base/messages.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

static void keep(struct messages *messages, struct arena *arena, const char *text, bool is_note) {
    size_t bytes = strlen(text) + 1;
    struct warning *kept = arena_alloc(arena, 1, sizeof *kept + bytes);
    if (!kept)
        return;
    kept->is_note = is_note;
    memcpy(kept->text, text, bytes);
    struct warning **end = &messages->warnings;
    while (*end)
        end = &(*end)->next;
    *end = kept;
}

void messages_say(struct messages *messages, struct arena *arena, enum message_kind kind,
                  const char *format, va_list arguments) {
    char text[MESSAGE_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    text_make_plain(text);
    if (messages->listener.hear)
        messages->listener.hear(messages->listener.user, kind, text);
    if (kind != MESSAGE_LOG)
        keep(messages, arena, text, kind == MESSAGE_NOTE);
}

void messages_set_failure(struct messages *messages, const char *format, va_list arguments) {
    char text[MESSAGE_BYTES]; /* the old message may be among the arguments */
    vsnprintf(text, sizeof text, format, arguments);
    text_make_plain(text);
    memcpy(messages->failure, text, strlen(text) + 1);
}

int messages_count_warnings(const struct messages *messages) {
    int count = 0;
    for (const struct warning *warning = messages->warnings; warning; warning = warning->next)
        count += !warning->is_note;
    return count;
}
