#include "formats/channel_notes.h"

#include <string.h>
#include <strings.h>

enum { MOST_LISTED = 24 };

struct listing {
    const char *text;
    int count;
};

static void list_channel(struct context *cx, struct listing *listing, const char *label,
                         const char *reason) {
    const char *before = listing->text ? listing->text : "";
    if (listing->count < MOST_LISTED)
        listing->text =
            context_format(cx, "%s%s%.60s (%.200s)", before, *before ? ", " : "", label, reason);
    else if (listing->count == MOST_LISTED)
        listing->text = context_format(cx, "%s and more", before);
    listing->count++;
}

static const char *reason_against(const struct sensor *sensor) {
    if (sensor->is_bad)
        return "marked bad";
    return *sensor->type && strcasecmp(sensor->type, "EEG") != 0 ? sensor->type : "not EEG";
}

enum status channels_explain(struct context *cx, const struct input *input, const int *marks) {
    struct listing optional = {0}, unread = {0}, missed = {0};
    for (int64_t i = 0; i < input->channels; i++)
        if (marks[i] == PASSED_OVER)
            list_channel(cx, &optional, input->sensors[i].label,
                         reason_against(&input->sensors[i]));
    for (int64_t i = 0; i < input->unread_count; i++) {
        const struct unread_signal *signal = &input->unread[i];
        bool repeats = i > 0 && strcmp(signal->label, signal[-1].label) == 0;
        if (!marks[input->channels + i] && !repeats)
            list_channel(cx, signal->is_missed ? &missed : &unread, signal->label, signal->reason);
    }
    if (optional.text)
        context_note(
            cx,
            "left out of the decomposition: %s; to use one, name it, as in --channels all,LABEL",
            optional.text);
    if (unread.text)
        context_note(cx, "left out of the channels: %s", unread.text);
    if (missed.text)
        context_warn(cx, "left out, as not every recording has them: %s", missed.text);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
