/* Events are named as MNE-BIDS names them. */
#include "formats/bids/sidecars.h"

#include "formats/bids/names.h"
#include "formats/events.h"
#include "formats/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 1000000 };

struct row {
    const char *name, *value;
    int64_t index;
    double onset, duration;
};

/* Times do not carry over to a file that was made from the recording, such as s01_cut.set. */
const char *bids_find_events(struct context *cx, const char *recording) {
    if (bids_suffix(recording))
        return bids_find(cx, recording, "events.tsv");
    const char *path = bids_sidecar_path(cx, recording, "events.tsv");
    return path && path_is_listed(path) ? path : NULL;
}

/* The first of these columns that says anything; -1 for none. */
static int64_t naming_column(const struct table *table) {
    static const char *const titles[] = {"trial_type", "stim_type", "value"};
    for (size_t t = 0; t < sizeof titles / sizeof *titles; t++) {
        int64_t column = table_column(table, titles[t]);
        for (int64_t row = 0; row < table->rows; row++)
            if (*table_cell(table, row, column))
                return column;
    }
    return -1;
}

static enum status read_rows(struct context *cx, const struct table *table, struct row *rows,
                             int64_t *count) {
    int64_t onsets, durations = table_column(table, "duration");
    int64_t names = naming_column(table), values = table_column(table, "value");
    TRY(table_require(cx, table, "onset", &onsets));
    if (names < 0 && table->rows > 0)
        context_note(cx, "the events in %s have no names, as it has no trial_type or value",
                     table->path);
    for (int64_t r = 0; r < table->rows; r++) {
        struct row row = {table_cell(table, r, names), table_cell(table, r, values), .index = r};
        TRY(table_number(cx, table, r, onsets, &row.onset));
        TRY(table_number(cx, table, r, durations, &row.duration));
        row.name = names < 0 ? "n/a" : row.name;
        if (!isnan(row.onset) && *row.name)
            rows[(*count)++] = row;
    }
    return STATUS_OK;
}

static int compare_names(const void *one, const void *other) {
    return strcmp((*(struct row *const *)one)->name, (*(struct row *const *)other)->name);
}

/* Events of one name and several values become NAME/VALUE. */
static void tell_values_apart(struct context *cx, struct row *rows, int64_t count) {
    struct row **order = context_alloc(cx, count, sizeof(struct row *));
    if (!order)
        return;
    for (int64_t r = 0; r < count; r++)
        order[r] = &rows[r];
    qsort(order, (size_t)count, sizeof(struct row *), compare_names);
    for (int64_t first = 0, end; first < count; first = end) {
        bool differ = false;
        for (end = first; end < count && compare_names(&order[first], &order[end]) == 0; end++)
            differ |= strcmp(order[end]->value, order[first]->value) != 0;
        for (int64_t r = first; differ && r < end; r++)
            order[r]->name = context_format(cx, "%s/%s", order[r]->name,
                                            *order[r]->value ? order[r]->value : "na");
    }
}

/* Whether an event of the file is a boundary or a mark that the table, now in order, lacks. */
static bool is_missed(const struct event *own, const struct event *listed, int64_t count) {
    int64_t low = 0, high = count;
    if (!own->is_boundary && !own->is_bad)
        return false;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (listed[middle].first < own->first - 1)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && listed[low].first <= own->first + 1; low++)
        if (own->is_boundary ? listed[low].is_boundary
                             : listed[low].is_bad && listed[low].count >= own->count - 1)
            return false;
    return true;
}

static bool has_boundary(const struct input *input, bool where_cut) {
    for (int64_t i = 0; i < input->event_count; i++)
        if (input->events[i].is_boundary && (!where_cut || input->events[i].duration > 1))
            return true;
    return false;
}

static enum status replace_events(struct context *cx, const struct table *table,
                                  const struct row *rows, int64_t count, struct input *input) {
    struct input listed = {.frames = input->frames, .epochs = input->epochs};
    for (const struct row *row = rows; row < rows + count; row++) {
        struct event event = event_at(row->onset * input->sample_rate,
                                      row->duration * input->sample_rate, row->name);
        event.row = row->index + 1;
        events_add(cx, &listed, event);
    }
    TRY(events_finish(cx, &listed));
    if (has_boundary(input, true) && !has_boundary(&listed, false)) {
        context_note(cx,
                     "samples were cut out of the recording, so its own events are used, not %s",
                     table->path);
        return STATUS_OK;
    }
    if (listed.event_count < count)
        context_say(cx, 2 * listed.event_count < count ? MESSAGE_WARNING : MESSAGE_NOTE,
                    "%" PRId64 " of the %" PRId64 " events in %s lie outside the recording's %g s, "
                    "and are left out; onsets must be in seconds",
                    count - listed.event_count, count, table->path,
                    (double)input->frames / input->sample_rate);
    if (listed.event_count == 0)
        return STATUS_OK;
    const struct input sorted = listed;
    for (int64_t i = 0; i < input->event_count; i++)
        if (is_missed(&input->events[i], sorted.events, sorted.event_count))
            events_add(cx, &listed, input->events[i]);
    input->events = listed.events;
    input->event_count = listed.event_count;
    input->events_table = table;
    return STATUS_OK;
}

enum status bids_take_events(struct context *cx, const char *recording, struct input *input) {
    bool has_times = input->epochs == 1 && input->sample_rate > 0;
    const char *path = has_times ? bids_find_events(cx, recording) : NULL;
    if (!path)
        return STATUS_OK;
    struct table *table = context_alloc(cx, 1, sizeof *table);
    if (!table)
        return FAIL_MEMORY(cx);
    *table = (struct table){"the table of events", path, '\t', .most_rows = MOST_ROWS};
    paths_add(cx, &input->sidecars, path);
    TRY(table_read(cx, table));
    if (!bids_suffix(recording) && table_column(table, "onset") < 0) {
        context_note(cx, "%s is not used: it has no column 'onset', with tabs between the titles",
                     path);
        return STATUS_OK;
    }
    int64_t count = 0;
    struct row *rows = context_alloc(cx, table->rows, sizeof *rows);
    TRY(rows ? read_rows(cx, table, rows, &count) : FAIL_MEMORY(cx));
    tell_values_apart(cx, rows, count);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : replace_events(cx, table, rows, count, input);
}
