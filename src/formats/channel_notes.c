#include "formats/channel_notes.h"

#include <ctype.h>
#include <inttypes.h>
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

/* Whether the label, typed in a list of channels, would stand for this channel and no other. */
static bool is_plain_name(const struct input *input, int64_t channel) {
    const char *label = input->sensors[channel].label;
    bool is_plain = isalpha((unsigned char)*label) && strcasecmp(label, "all") != 0;
    for (const char *at = label; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("._-", *at);
    for (int64_t i = 0; i < input->channels; i++)
        is_plain &= i == channel || (strcasecmp(input->sensors[i].label, label) != 0 &&
                                     strcasecmp(input->sensors[i].type, label) != 0);
    return is_plain;
}

/* A set is decomposed as it is. */
static void advise_on_set(struct context *cx, const char *list, const struct input *input,
                          const int *marks) {
    struct listing doubtful = {0};
    const char *better = strcasecmp(list, "all") == 0 ? "" : list;
    for (int64_t i = 0; i < input->channels && better; i++) {
        const struct sensor *sensor = &input->sensors[i];
        if (!mark_is_used(marks[i]) || marks[i] & NAMED ||
            !(sensor->is_bad || sensor->is_auxiliary))
            continue;
        list_channel(cx, &doubtful, sensor->label, reason_against(sensor));
        better = is_plain_name(input, i)
                     ? context_format(cx, "%s%s-%s", better, *better ? "," : "", sensor->label)
                     : context_format(cx, "%s%s-%" PRId64, better, *better ? "," : "", i + 1);
    }
    if (doubtful.text && better)
        context_warn(cx,
                     "decomposing channels that %s speaks against: %s; to leave them out, say "
                     "--channels '%s'",
                     input->channels_table, doubtful.text, better);
}

enum status channels_explain(struct context *cx, const char *list, const struct input *input,
                             const int *marks) {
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
    if (input->channels_table && input->sensors && !input->from_amplifier)
        advise_on_set(cx, list, input, marks);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
