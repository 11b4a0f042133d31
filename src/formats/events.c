#include "formats/events.h"

#include "base/counts.h"
#include "base/text.h"
#include "cudaica.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* NaN lands before the start. */
static int64_t nearest_sample(double position) {
    const double limit = 2.0 * (double)CUDAICA_MAX_SAMPLES;
    return (int64_t)floor(fmin(fmax(position, -limit), limit) + 0.5);
}

struct event event_at(double first, double count, const char *text) {
    struct event event = {nearest_sample(first), count > 0 ? nearest_sample(count) : 0,
                          .text = text ? text : "", .onset = first,
                          .duration = count > 0 ? count : 0};
    event.is_boundary = strcasecmp(event.text, "boundary") == 0 ||
                        strcasecmp(event.text, "BAD boundary") == 0 ||
                        strcasecmp(event.text, "EDGE boundary") == 0 ||
                        strncasecmp(event.text, "New Segment/", strlen("New Segment/")) == 0;
    event.is_bad = !event.is_boundary && strncasecmp(event.text, "bad", 3) == 0;
    return event;
}

/* A text that is not UTF-8 has its other bytes spelled out, so that two such texts stay apart. */
static const char *escaped(struct context *cx, const char *text) {
    size_t foreign = 0;
    for (const char *at = text; at && *at; at++)
        foreign += (unsigned char)*at > 0x7F;
    const char *valid = foreign ? text_as_utf8(cx, text) : text;
    if (!valid || strcmp(valid, text) == 0)
        return text;
    char *spelled = context_alloc(cx, (int64_t)(strlen(text) + 3 * foreign + 1), 1), *out = spelled;
    for (const unsigned char *at = (const unsigned char *)text; spelled && *at; at++)
        out += snprintf(out, sizeof "\\xFF", *at > 0x7F ? "\\x%02X" : "%c", *at);
    return spelled ? spelled : text;
}

void events_add(struct context *cx, struct input *input, struct event event) {
    int64_t samples = input->frames * input->epochs, count = input->event_count;
    /* EEGLAB gives a boundary the length of what was cut out. */
    int64_t end = event.first + (event.is_boundary ? 0 : event.count);
    /* Recorders note their own stop at the very end. */
    int64_t last = samples - (event.is_boundary || event.is_bad);
    if (event.first > last || (event.first < 0 && end <= 0))
        return;
    if (!event.is_boundary)
        event.duration =
            fmax(0, fmin(event.onset + event.duration, (double)samples) - fmax(event.onset, 0));
    event.onset = fmin(fmax(event.onset, 0), (double)samples);
    event.count = smaller(end, samples) - larger(event.first, 0);
    event.first = smaller(larger(event.first, 0), samples - 1);
    event.text = escaped(cx, event.text);
    if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
        struct event *roomier = context_alloc(cx, larger(1, 2 * count), sizeof event);
        if (!roomier)
            return;
        input->events =
            count ? memcpy(roomier, input->events, (size_t)count * sizeof event) : roomier;
    }
    input->events[input->event_count++] = event;
}

/* Events of one sample keep the file's order. */
static int compare_places(const void *one, const void *other) {
    const struct event *a = *(const struct event *const *)one;
    const struct event *b = *(const struct event *const *)other;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return (a > b) - (a < b);
}

enum status events_finish(struct context *cx, struct input *input) {
    int64_t count = input->event_count;
    const struct event *found = arena_copy(&cx->arena, input->events, count, sizeof *found);
    const struct event **order = context_alloc(cx, count, sizeof(struct event *));
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < count; i++)
        order[i] = &found[i];
    qsort(order, (size_t)count, sizeof(struct event *), compare_places);
    for (int64_t i = 0; i < count; i++)
        input->events[i] = *order[i];
    return STATUS_OK;
}
