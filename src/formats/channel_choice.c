#include "formats/channel_choice.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum mark { INCLUDED = 1, EXCLUDED = 2 };

struct choice {
    struct context *cx;
    const struct input *input;
    int *marks; /* for each channel of the input */
    bool includes_some;
    bool may_lack; /* what the list leaves out */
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

static bool answers_to(const struct sensor *sensor, const char *name) {
    const char *label = after_prefix(name, "label:"), *type = after_prefix(name, "type:");
    if (label || type)
        return label ? strcasecmp(sensor->label, label) == 0 : strcasecmp(sensor->type, type) == 0;
    return *name && (strcasecmp(sensor->label, name) == 0 || strcasecmp(sensor->type, name) == 0);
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
    for (int64_t i = first - 1; i < last; i++)
        if (by_number || all || (input->sensors && answers_to(&input->sensors[i], name))) {
            if (choice->marks)
                choice->marks[i] |= (int)mark;
            found = true;
        }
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

/* The recordings of a batch need not all have what is to be left out. */
static bool excuse_absence(const struct choice *choice, const char *item) {
    int64_t first, last;
    if (!choice->may_lack || *item != '-' || !item[1])
        return false;
    bool is_absent = parse_range(item + 1, &first, &last)
                         ? first > choice->input->channels && last >= first
                         : choice->input->sensors != NULL;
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
    int64_t all = recording->input.channels, count = 0;
    struct choice choice = {cx, &recording->input, context_alloc(cx, all, sizeof(int)), false,
                            declared->may_lack_channels};
    const char *list = declared->channels;
    int64_t *used = context_alloc(cx, all, sizeof *used);
    char *copy = context_format(cx, "%s", list), *rest;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (char *phrase = strtok_r(copy, ",", &rest); phrase; phrase = strtok_r(NULL, ",", &rest))
        TRY(apply_phrase(&choice, phrase));
    for (int64_t i = 0; i < all; i++)
        if (choice.marks[i] == (choice.includes_some ? INCLUDED : 0))
            used[count++] = i;
    if (count < 2)
        return FAIL(cx, all < 2 ? STATUS_DATA : STATUS_SCRIPT,
                    "channels '%.200s' leaves %" PRId64 " of the %" PRId64
                    " channels, and ICA needs at least 2",
                    list, count, all);
    recording->channels = count;
    recording->used = count < all ? used : NULL;
    return STATUS_OK;
}
