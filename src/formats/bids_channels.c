#include "formats/bids_channels.h"

#include "base/os/files.h"
#include "cudaica.h"
#include "formats/labels.h"
#include "formats/text_file.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ROLE "the table of channels"
#define SUFFIX "channels.tsv"

enum { MOST_BYTES = 8 << 20, MOST_ROWS = 3 * CUDAICA_MAX_CHANNELS, MOST_LEVELS = 4 };

static bool has_part(const char *stem, const char *part, size_t length) {
    for (const char *at = stem; at; at = strchr(at, '_') ? strchr(at, '_') + 1 : NULL)
        if (strncmp(at, part, length) == 0 && (!at[length] || at[length] == '_'))
            return true;
    return false;
}

/* A table applies if the recording's name has each part of its name, as sub-01 and task-rest.
 * Returns how many those are, or -1. */
static int parts_shared(const char *table, const char *stem) {
    int count = 0;
    for (const char *end; (end = strchr(table, '_')); table = end + 1, count++)
        if (!has_part(stem, table, (size_t)(end - table)))
            return -1;
    bool applies = strcasecmp(table, SUFFIX) == 0 && (count > 0 || strncmp(stem, "sub-", 4) == 0);
    return applies ? count : -1;
}

static const char *find_in(struct context *cx, const char *folder, const char *stem) {
    struct os_listing *listing = os_list(*folder ? folder : ".");
    const char *best = NULL;
    int most = -1;
    for (const char *name; (name = os_next_name(listing));) {
        int count = parts_shared(name, stem);
        if (count > most || (best && count == most && strcmp(name, basename(best)) < 0)) {
            most = count;
            best = context_format(cx, "%s%s", folder, name);
        }
    }
    os_end_listing(listing);
    return best;
}

static bool is_below_root(const char *folder) {
    static const char *const names[] = {"eeg", "ieeg", "meg", "ses-*", "sub-*"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (fnmatch(names[i], basename(folder), 0) == 0)
            return true;
    return false;
}

/* The nearest wins. Only the folder's links are followed: in DataLad the file is a link too. */
const char *bids_find_channels(struct context *cx, const char *recording) {
    const char *stem = path_with_extension(cx, basename(recording), "");
    const char *folder = path_beside(cx, recording, "");
    char real[PATH_MAX];
    if (!stem || !folder)
        return NULL;
    const char *found = find_in(cx, folder, stem);
    if (found || !os_real_path(*folder ? folder : ".", real))
        return found;
    for (int level = 1; !found && level < MOST_LEVELS && is_below_root(real); level++) {
        *strrchr(real, '/') = '\0';
        folder = context_format(cx, "%s/", real);
        found = folder ? find_in(cx, folder, stem) : NULL;
    }
    return found;
}

enum column { NAME, TYPE, STATUS, COLUMNS };

struct table {
    const char **cells[COLUMNS]; /* empty where the table has no such column */
    int64_t rows;
};

/* Spreadsheets and R put cells in quotes, within which a tab or a line break is text. */
static char *next_cell(char **rest, bool *ends_row) {
    char *cell = *rest + strspn(*rest, " "), *in = cell, *out = cell;
    bool is_quoted = *in == '"';
    for (in += is_quoted; *in && (is_quoted || !strchr("\t\r\n", *in)); in++)
        if (is_quoted && *in == '"' && in[1] != '"') {
            is_quoted = false;
        } else {
            in += is_quoted && *in == '"';
            *out++ = *in;
        }
    *ends_row = *in != '\t';
    *rest = is_quoted ? NULL : in + (*in != '\0');
    *out = '\0';
    return text_next(&cell, "");
}

static enum status parse(struct context *cx, const char *path, char *text, struct table *table) {
    static const char *const titles[COLUMNS] = {"name", "type", "status"};
    int64_t places[COLUMNS] = {-1, -1, -1};
    bool ends_row = false;
    text += strspn(text, " \r\n");
    for (int64_t place = 0; text && !ends_row; place++) {
        const char *title = next_cell(&text, &ends_row);
        for (int c = 0; c < COLUMNS; c++)
            places[c] = strcasecmp(title, titles[c]) == 0 ? place : places[c];
    }
    if (places[NAME] < 0)
        return FAIL(cx, STATUS_DATA,
                    ROLE " %s has no column 'name'; its first line must give the columns' titles, "
                         "with tabs between them, not commas or spaces",
                    path);
    while (text && *text) {
        if (table->rows == MOST_ROWS)
            return FAIL(cx, STATUS_DATA, ROLE " %s is past the limit of %d rows", path, MOST_ROWS);
        for (int c = 0; c < COLUMNS; c++)
            table->cells[c][table->rows] = "";
        ends_row = false;
        for (int64_t place = 0; text && !ends_row; place++) {
            const char *cell = next_cell(&text, &ends_row);
            for (int c = 0; c < COLUMNS; c++)
                if (places[c] == place && strcasecmp(cell, "n/a") != 0)
                    table->cells[c][table->rows] = cell;
        }
        table->rows += *table->cells[NAME][table->rows] != '\0';
    }
    return text ? STATUS_OK
                : FAIL(cx, STATUS_DATA, ROLE " %s has a quote that is not closed", path);
}

static bool has_types(const struct input *input) {
    for (int64_t i = 0; i < input->channels; i++)
        if (*input->sensors[i].type)
            return true;
    return false;
}

static enum status take_table(struct context *cx, const char *path, struct input *input) {
    struct table table = {0};
    char *text;
    TRY(text_file_read(cx, ROLE, path, MOST_BYTES, &text));
    for (int c = 0; c < COLUMNS; c++)
        table.cells[c] = context_alloc(cx, MOST_ROWS, sizeof(char *));
    int64_t *channels = context_alloc(cx, MOST_ROWS, sizeof *channels);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(parse(cx, path, text, &table));
    TRY(labels_find(cx, input, table.cells[NAME], table.rows, channels));
    /* A set's own types stay, since `channels` may choose by them. */
    bool takes_types = input->from_amplifier || !has_types(input);
    const char *stranger = NULL, *odd_status = NULL;
    for (int64_t row = 0; row < table.rows; row++) {
        const char *name = table.cells[NAME][row], *type = table.cells[TYPE][row];
        const char *status = table.cells[STATUS][row];
        bool is_bad = strcasecmp(status, "bad") == 0;
        if (*status && !is_bad && strcasecmp(status, "good") != 0)
            odd_status = status;
        if (channels[row] < 0) {
            stranger = stranger || recording_unread_signal(input, name) ? stranger : name;
            continue;
        }
        struct sensor *sensor = &input->sensors[channels[row]];
        sensor->is_bad = is_bad;
        if (*type)
            sensor->is_auxiliary = type_is_auxiliary(type);
        if (*type && takes_types)
            sensor->type = fnmatch("[HV]EOG", type, FNM_CASEFOLD) == 0 ? "EOG" : type;
    }
    if (table.rows == 0)
        context_warn(cx, "%s names no channels", path);
    if (stranger)
        context_say(cx, input->from_amplifier ? MESSAGE_WARNING : MESSAGE_NOTE,
                    "%s lists channels that the recording lacks, such as '%.100s'", path, stranger);
    if (odd_status)
        context_warn(cx, "%s has the status '%.100s', which is taken as good; write good or bad",
                     path, odd_status);
    return STATUS_OK;
}

/* The table leaves nothing out of a set, so a set can do without it. */
enum status bids_take_channels(struct context *cx, const char *recording, struct input *input) {
    const char *path = input->sensors ? bids_find_channels(cx, recording) : NULL;
    if (!path)
        return STATUS_OK;
    input->channels_table = path;
    paths_add(cx, &input->files, path);
    enum status status = take_table(cx, path, input);
    if (status != STATUS_DATA || input->from_amplifier)
        return status;
    context_warn(cx, "%s; going on without it", cx->messages.failure);
    return STATUS_OK;
}
