#include "formats/bids/sidecars.h"

#include "cudaica.h"
#include "formats/bids/names.h"
#include "formats/channel_types.h"
#include "formats/labels.h"
#include "formats/table.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { MOST_ROWS = 3 * CUDAICA_MAX_CHANNELS };

/* Returns the status if it is neither good nor bad. */
static const char *take_row(const struct table *table, int64_t row, struct sensor *sensor) {
    const char *type = table_cell(table, row, table_column(table, "type"));
    const char *status = table_cell(table, row, table_column(table, "status"));
    bool is_bad = strcasecmp(status, "bad") == 0;
    sensor->row = row + 1;
    if (*status)
        sensor->is_bad = is_bad;
    sensor->status_description = table_cell(table, row, table_column(table, "status_description"));
    /* A set's own word for the same kind of channel stays, since `channels` may choose by it. */
    bool has_own_word = strcasecmp(sensor->type, type_for_bids(sensor)) != 0 &&
                        sensor->is_auxiliary == type_is_auxiliary(type);
    if (*type)
        sensor->is_auxiliary = type_is_auxiliary(type);
    if (*type && !has_own_word)
        sensor->type = fnmatch("[HV]EOG", type, FNM_CASEFOLD) == 0 ? "EOG" : type;
    return *status && !is_bad && strcasecmp(status, "good") != 0 ? status : NULL;
}

/* MNE-BIDS numbers the channels that share a label, as T8-P8-0 and T8-P8-1. */
static enum status find_channels(struct context *cx, const struct table *table, int64_t column,
                                 const struct input *input, int64_t *channels) {
    const char **names = context_alloc(cx, table->rows, sizeof *names);
    for (int64_t row = 0; names && row < table->rows; row++)
        names[row] = table_cell(table, row, column);
    TRY(names ? labels_find(cx, input, names, table->rows, channels) : FAIL_MEMORY(cx));
    for (int64_t row = 0; row < table->rows && names[row]; row++)
        if (channels[row] < 0 && fnmatch("?*-[0-9]", names[row], 0) == 0)
            names[row] = context_format(cx, "%.*s", (int)strlen(names[row]) - 2, names[row]);
    return cx->arena.exhausted ? FAIL_MEMORY(cx)
                               : labels_find(cx, input, names, table->rows, channels);
}

enum status bids_take_channels(struct context *cx, const char *recording, struct input *input) {
    const char *path = input->sensors ? bids_find(cx, recording, "channels.tsv") : NULL;
    struct table table = {"the table of channels", path, '\t', .most_rows = MOST_ROWS};
    int64_t names, named = 0;
    if (!path)
        return STATUS_OK;
    paths_add(cx, &input->files, path);
    TRY(table_read(cx, &table));
    TRY(table_require(cx, &table, "name", &names));
    int64_t *channels = context_alloc(cx, table.rows, sizeof *channels);
    TRY(channels ? find_channels(cx, &table, names, input, channels) : FAIL_MEMORY(cx));
    const char *stranger = NULL, *odd_status = NULL;
    for (int64_t row = 0; row < table.rows; row++) {
        const char *name = table_cell(&table, row, names), *odd = NULL;
        if (!*name)
            continue;
        const struct unread_signal *unread =
            channels[row] < 0 ? recording_unread_signal(input, name) : NULL;
        if (channels[row] >= 0)
            odd = take_row(&table, row, &input->sensors[channels[row]]);
        else if (unread && unread->other_rate)
            odd = take_row(&table, row, &unread->other_rate->sensor);
        else if (!unread && !stranger)
            stranger = name;
        odd_status = odd ? odd : odd_status;
        named++;
    }
    input->channels_table = arena_copy(&cx->arena, &table, 1, sizeof table);
    if (named == 0)
        context_warn(cx, "%s names no channels", path);
    if (stranger)
        context_say(cx, input->from_amplifier ? MESSAGE_WARNING : MESSAGE_NOTE,
                    "%s lists channels that the recording lacks, such as '%.100s'", path, stranger);
    if (odd_status)
        context_warn(cx, "%s has the status '%.100s', which is taken as good; write good or bad",
                     path, odd_status);
    return STATUS_OK;
}
