/* An input's events as EEGLAB keeps them. */
#include "formats/eeglab/set_fields.h"

#include "formats/brainvision/markers.h"
#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/set_events.h"
#include "formats/table.h"
#include "formats/text_file.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

struct entry {
    const struct event *event;
    const char *type;
    double latency, duration; /* from 1 */
    int64_t epoch;            /* from 0 */
};

struct list {
    struct entry *entries;
    int64_t count;
    bool has_kinds, has_channels;
};

/* A marker's kind and name become `code` and `type`, as in EEGLAB's importer of BrainVision. But a
 * mark's type must start with "bad" for MNE-Python to heed it. */
static const char *type_of(const struct event *event) {
    if (!event->kind)
        return event->text;
    if (strcasecmp(event->kind, TIME_ZERO) == 0)
        return TIME_LOCKING;
    bool says_bad = strncasecmp(event->name, "bad", 3) == 0;
    if (marker_is_bad(event->kind, event->name) && !says_bad)
        return event->text;
    return *event->name ? event->name : event->kind;
}

/* EEGLAB knows a break by the type `boundary`, half way between two samples. Its duration would be
 * that of the samples cut out. MNE-Python knows one by its own two words, so those stay too. */
static void add_event(const struct event *event, int64_t epoch, struct list *list) {
    const char *type = type_of(event);
    bool is_mnes = strcasecmp(type, "BAD boundary") == 0 || strcasecmp(type, "EDGE boundary") == 0;
    const struct entry *last = list->count ? &list->entries[list->count - 1] : NULL;
    if (event->is_boundary &&
        !(last && last->event->is_boundary && last->event->first == event->first))
        list->entries[list->count++] =
            (struct entry){event, "boundary", (double)event->first + 0.5, 0, epoch};
    if (!event->is_boundary || is_mnes)
        list->entries[list->count++] =
            (struct entry){event, type, event->onset + 1, event->duration, epoch};
    list->has_kinds |= event->kind != NULL;
    list->has_channels |= event->channel != 0;
}

static double zero_of(const struct input *input, int64_t epoch) {
    return (double)(epoch * input->frames) + 1 - input->epoch_start * input->sample_rate;
}

static void list_events(const struct input *input, struct list *list) {
    static const struct event nothing;
    for (int64_t epoch = 0, e = 0; epoch < input->epochs && input->event_count > 0; epoch++) {
        int64_t before = list->count;
        for (; e < input->event_count && input->events[e].first / input->frames == epoch; e++)
            add_event(&input->events[e], epoch, list);
        if (list->count == before)
            list->entries[list->count++] =
                (struct entry){&nothing, TIME_LOCKING, round(zero_of(input, epoch)), 0, epoch};
    }
}

static bool may_name_a_field(const char *title) {
    static const char *const taken[] = {"onset", "duration", "sample", "type",    "latency",
                                        "epoch", "urevent",  "code",   "channel", NULL};
    bool may = isalpha((unsigned char)*title) && strlen(title) < 32;
    for (const char *at = title; *at; at++)
        may &= isalnum((unsigned char)*at) || *at == '_';
    for (const char *const *name = taken; *name; name++)
        may &= strcasecmp(title, *name) != 0;
    return may;
}

/* The other columns of a BIDS table, such as response_time. */
static void put_column(struct context *cx, const struct table *table, int64_t column,
                       const struct list *list, matvar_t *events) {
    bool is_numeric = true;
    for (int64_t row = 0; row < table->rows; row++) {
        const char *cell = table_cell(table, row, column);
        is_numeric &= !*cell || !isnan(text_number(cell));
    }
    for (int64_t i = 0; i < list->count; i++) {
        int64_t row = list->entries[i].event->row;
        const char *cell = row ? table_cell(table, row - 1, column) : "";
        if (is_numeric)
            mat_put_number(cx, events, table->titles[column], i, text_number(cell));
        else
            mat_put(cx, events, table->titles[column], i, mat_new_text(cx, cell));
    }
}

static matvar_t *make_events(struct context *cx, const struct input *input,
                             const struct list *list) {
    const struct table *table = input->events_table;
    if (list->count == 0)
        return mat_new_empty(cx);
    matvar_t *events = mat_new_struct(cx, list->count);
    for (int64_t i = 0; i < list->count; i++) {
        const struct entry *entry = &list->entries[i];
        mat_put(cx, events, "type", i, mat_new_text(cx, entry->type));
        mat_put_number(cx, events, "latency", i, entry->latency);
        mat_put_number(cx, events, "duration", i, entry->duration);
        if (list->has_kinds)
            mat_put(cx, events, "code", i,
                    mat_new_text(cx, entry->event->kind ? entry->event->kind : ""));
        if (list->has_channels)
            mat_put_number(cx, events, "channel", i, (double)entry->event->channel);
    }
    for (int64_t column = 0; table && column < table->columns; column++)
        if (may_name_a_field(table->titles[column]))
            put_column(cx, table, column, list, events);
    return events;
}

/* Times are in milliseconds from the epoch's zero. */
static void put_epoch(struct context *cx, const struct input *input, const struct list *list,
                      int64_t first, int64_t count, matvar_t *epochs) {
    const struct entry *entries = list->entries + first;
    matvar_t *numbers = mat_new_matrix(cx, NULL, 1, count),
             *types = mat_new_row_of_cells(cx, count);
    matvar_t *times = mat_new_row_of_cells(cx, count);
    for (int i = 0; numbers && types && times && i < count; i++) {
        double samples = entries[i].latency - zero_of(input, entries->epoch);
        ((double *)numbers->data)[i] = (double)(first + i + 1);
        Mat_VarSetCell(types, i, mat_new_text(cx, entries[i].type));
        Mat_VarSetCell(times, i, mat_new_number(cx, 1000 * samples / input->sample_rate));
    }
    mat_put(cx, epochs, "event", entries->epoch, numbers);
    mat_put(cx, epochs, "eventtype", entries->epoch, types);
    mat_put(cx, epochs, "eventlatency", entries->epoch, times);
}

void set_put_events(struct context *cx, const struct input *input, matvar_t *set) {
    struct list list = {
        .entries = context_alloc(cx, 2 * input->event_count + input->epochs, sizeof(struct entry))};
    if (!list.entries)
        return;
    list_events(input, &list);
    matvar_t *events = make_events(cx, input, &list);
    for (int64_t i = 0; i < list.count; i++) {
        mat_put_number(cx, events, "urevent", i, (double)i + 1);
        if (input->epochs > 1)
            mat_put_number(cx, events, "epoch", i, (double)list.entries[i].epoch + 1);
    }
    mat_put(cx, set, "event", 0, events);
    mat_put(cx, set, "urevent", 0, make_events(cx, input, &list));
    if (input->epochs == 1 || list.count == 0)
        return;
    matvar_t *epochs = mat_new_struct(cx, input->epochs);
    for (int64_t first = 0, end = 0; first < list.count; first = end) {
        while (end < list.count && list.entries[end].epoch == list.entries[first].epoch)
            end++;
        put_epoch(cx, input, &list, first, end - first, epochs);
    }
    mat_put(cx, set, "epoch", 0, epochs);
}
