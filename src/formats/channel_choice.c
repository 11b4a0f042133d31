#include "formats/channel_choice.h"

#include "formats/channel_notes.h"
#include "formats/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct choice {
    struct context *cx;
    const struct input *input;
    int *marks; /* for each channel of the input, then for each unread signal */
    bool includes_some;
    bool may_lack;  /* what the list leaves out */
    bool takes_all; /* bad and auxiliary channels too */
};

static const char *after_prefix(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool parse_range(const char *text, int64_t *first, int64_t *last) {
    char *end;
    if (!isdigit((unsigned char)*text))
        return false;
    *first = *last = strtoll(text, &end, 10);
    if ((*end == '-' || *end == ':') && isdigit((unsigned char)end[1]))
        *last = strtoll(end + 1, &end, 10);
    return !*end;
}

/* Only in an amplifier's file does Cz stand for "EEG Cz-Ref" too. */
static bool has_label(const struct input *input, int64_t channel, const char *name) {
    const char *label = after_prefix(name, "label:");
    if (!input->sensors || after_prefix(name, "type:") || !*name)
        return false;
    const char *own = input->sensors[channel].label, *asked = label ? label : name;
    return strcasecmp(own, asked) == 0 || (input->from_amplifier && labels_match(own, asked));
}

static bool has_type(const struct input *input, int64_t channel, const char *name) {
    const char *type = after_prefix(name, "type:");
    if (!input->sensors || after_prefix(name, "label:") || !*name)
        return false;
    return strcasecmp(input->sensors[channel].type, type ? type : name) == 0;
}

/* How a channel that the list takes in wholesale is marked. A type takes auxiliary ones too. */
static int mark_unnamed(const struct choice *choice, int64_t channel, bool by_type) {
    const struct sensor *sensors = choice->input->sensors;
    bool is_unfit =
        sensors && (sensors[channel].is_bad || (sensors[channel].is_auxiliary && !by_type));
    return is_unfit && !choice->takes_all ? PASSED_OVER : INCLUDED;
}

/* A set of muscles' signals has nothing else to decompose. */
static bool takes_all_of_set(const struct declaration *declared, const struct input *input) {
    int64_t brain = 0;
    for (int64_t i = 0; input->sensors && i < input->channels; i++)
        brain += !input->sensors[i].is_auxiliary;
    return !input->from_amplifier && (declared->sets_as_given || brain == 0);
}

/* Returns whether the item stands for any channel. Without `marks` it only tells that. */
static bool apply(struct choice *choice, const char *item) {
    const struct input *input = choice->input;
    enum mark mark = *item == '-' ? EXCLUDED : INCLUDED;
    const char *name = item + (mark == EXCLUDED);
    int64_t first = 1, last = input->channels;
    bool by_number = parse_range(name, &first, &last), found = false;
    if (!by_number) {
        first = 1;
        last = input->channels;
    } else if (first < 1 || last > input->channels) {
        return false;
    }
    bool all = strcasecmp(name, "all") == 0;
    for (int64_t i = first - 1; i < last; i++) {
        bool is_named = by_number || (!all && has_label(input, i, name));
        if (!is_named && !all && !has_type(input, i, name))
            continue;
        if (choice->marks)
            choice->marks[i] |= mark == EXCLUDED ? EXCLUDED
                                : is_named       ? INCLUDED
                                                 : mark_unnamed(choice, i, !all);
        found = true;
    }
    const char *label = after_prefix(name, "label:");
    const struct unread_signal *unread =
        found || !*name ? NULL : recording_unread_signal(input, label ? label : name);
    if (unread && choice->marks)
        choice->marks[input->channels + (unread - input->unread)] |= (int)mark;
    found |= unread != NULL;
    choice->includes_some |= found && mark == INCLUDED;
    return found;
}

/* Each label, or each type, once; the list is cut where the room ends. */
static void list_names(const struct input *input, bool types, char *text, size_t size) {
    size_t used = 0;
    snprintf(text, size, "none");
    for (int64_t i = 0; i < input->channels && used < size; i++) {
        const char *name = types ? input->sensors[i].type : input->sensors[i].label;
        bool is_new = *name;
        for (int64_t earlier = 0; types && is_new && earlier < i; earlier++)
            is_new = strcasecmp(name, input->sensors[earlier].type) != 0;
        if (is_new)
            used += (size_t)snprintf(text + used, size - used, "%s%s", used ? ", " : "", name);
    }
    if (used >= size)
        snprintf(text + size - sizeof "...", sizeof "...", "...");
}

static enum status fail_item(const struct choice *choice, const char *item) {
    const struct input *input = choice->input;
    int64_t first, last;
    char labels[1024], types[256];
    if (parse_range(item + (*item == '-'), &first, &last))
        return FAIL(choice->cx, STATUS_SCRIPT,
                    "channels: '%.200s' is no number or rising range within 1 to %" PRId64, item,
                    input->channels);
    if (!input->sensors)
        return FAIL(
            choice->cx, STATUS_SCRIPT,
            "channels: '%.200s' is no number or range, and the input has no labels or types", item);
    list_names(input, false, labels, sizeof labels);
    list_names(input, true, types, sizeof types);
    return FAIL(choice->cx, STATUS_SCRIPT,
                "channels: '%.200s' matches no channel; the types are %s, and the labels are %s",
                item, types, labels);
}

/* As "EOG" is of "EOG1" and "VEOG". Whoever leaves it out means those, which must not be kept in
 * silence. "E1" is no such part of "E10", nor "Cz" of "FCz". */
static bool is_part_of_a_label(const struct input *input, const char *name) {
    size_t length = strlen(name);
    if (isdigit((unsigned char)name[length - 1]))
        return false;
    for (int64_t i = 0; i < input->channels; i++)
        for (const char *rest = input->sensors[i].label; *rest; rest++)
            if (strncasecmp(rest, name, length) == 0 &&
                (length > 2 || rest == input->sensors[i].label))
                return true;
    return false;
}

/* The recordings of a batch need not all have what is to be left out. */
static bool excuse_absence(const struct choice *choice, const char *item) {
    int64_t first, last;
    if (!choice->may_lack || *item != '-' || !item[1])
        return false;
    bool is_absent = parse_range(item + 1, &first, &last)
                         ? first > choice->input->channels && last >= first
                         : choice->input->sensors && !is_part_of_a_label(choice->input, item + 1);
    if (is_absent)
        context_note(choice->cx, "channels: this recording has no '%.200s' to leave out", item + 1);
    return is_absent;
}

/* As "-EOG left" and "-EEG 061" are, and "-EOG -ECG" and "-EOG 1-30" are not. */
static bool is_one_label(const struct choice *choice, const char *phrase) {
    struct choice trial = {.input = choice->input};
    const char *blank = strrchr(phrase, ' ');
    if (!blank || strstr(phrase, " -"))
        return false;
    return !blank[1 + strspn(blank + 1, "0123456789")] || !apply(&trial, blank + 1);
}

/* Blanks separate items too, except inside a label such as "EOG left". */
static enum status apply_phrase(struct choice *choice, char *phrase) {
    phrase += strspn(phrase, " \t");
    for (size_t length = strlen(phrase); length > 0 && isblank((unsigned char)phrase[length - 1]);)
        phrase[--length] = '\0';
    if (!*phrase || apply(choice, phrase) ||
        (is_one_label(choice, phrase) && excuse_absence(choice, phrase)))
        return STATUS_OK;
    char *rest;
    for (char *item = strtok_r(phrase, " \t", &rest); item; item = strtok_r(NULL, " \t", &rest))
        if (!apply(choice, item) && !excuse_absence(choice, item))
            return fail_item(choice, item);
    return STATUS_OK;
}

enum status channels_choose(struct context *cx, const struct declaration *declared,
                            struct recording *recording) {
    const struct input *input = &recording->input;
    int64_t all = input->channels, count = 0;
    struct choice choice = {cx,
                            input,
                            context_alloc(cx, all + input->unread_count, sizeof(int)),
                            false,
                            declared->may_lack_channels,
                            takes_all_of_set(declared, input)};
    const char *list = declared->channels;
    if (!list) {
        recording->channels = all;
        return choice.marks ? channels_explain(cx, input, choice.marks) : FAIL_MEMORY(cx);
    }
    int64_t *used = context_alloc(cx, all, sizeof *used);
    char *copy = context_format(cx, "%s", list), *rest;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (char *phrase = strtok_r(copy, ",", &rest); phrase; phrase = strtok_r(NULL, ",", &rest))
        TRY(apply_phrase(&choice, phrase));
    for (int64_t i = 0; i < input->unread_count; i++)
        if (choice.marks[all + i] & INCLUDED)
            return FAIL(cx, STATUS_SCRIPT, "channels: '%s' cannot be used, as it is %s",
                        input->unread[i].label, input->unread[i].reason);
    for (int64_t i = 0; i < all; i++) {
        if (!choice.includes_some)
            choice.marks[i] |= mark_unnamed(&choice, i, false);
        if (mark_is_used(choice.marks[i]))
            used[count++] = i;
    }
    TRY(channels_explain(cx, input, choice.marks));
    if (count < 2)
        return FAIL(cx, all < 2 ? STATUS_DATA : STATUS_SCRIPT,
                    "channels '%.200s' leaves %" PRId64 " of the %" PRId64
                    " channels, and ICA needs at least 2",
                    list, count, all);
    recording->channels = count;
    recording->used = count < all ? used : NULL;
    return STATUS_OK;
}
