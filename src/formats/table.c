#include "formats/table.h"

#include "formats/text_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { MOST_BYTES = 64 << 20, MOST_COLUMNS = 1000, MOST_CELLS = 1 << 24 };

struct cursor {
    char *rest; /* null after a quote that is not closed */
    char separator;
    bool ends_row;
};

/* Spreadsheets and R put cells in quotes, within which a tab or a line break is text. */
static char *next_cell(struct cursor *cursor) {
    const char ends[] = {cursor->separator, '\r', '\n', '\0'};
    char *cell = cursor->rest + strspn(cursor->rest, " "), *in = cell, *out = cell;
    bool is_quoted = *in == '"';
    for (in += is_quoted; *in && (is_quoted || !strchr(ends, *in)); in++)
        if (is_quoted && *in == '"' && in[1] != '"') {
            is_quoted = false;
        } else {
            in += is_quoted && *in == '"';
            *out++ = *in;
        }
    cursor->ends_row = *in != cursor->separator;
    cursor->rest = is_quoted ? NULL : in + (*in != '\0');
    *out = '\0';
    return text_next(&cell, "");
}

/* Keeps the first `room` cells. Returns how many there are, up to the last that holds anything. */
static int64_t next_row(struct cursor *cursor, const char **cells, int64_t room) {
    int64_t filled = 0;
    cursor->ends_row = false;
    for (int64_t column = 0; cursor->rest && !cursor->ends_row; column++) {
        const char *cell = next_cell(cursor);
        if (*cell && column < room)
            cells[column] = cell;
        filled = *cell ? column + 1 : filled;
    }
    return filled;
}

static int64_t count_lines(const char *text) {
    int64_t lines = 0;
    for (; *(text += strspn(text, " \t\r\n")); text += strcspn(text, "\r\n"))
        lines++;
    return lines;
}

static enum status fail_limit(struct context *cx, const struct table *table, int64_t most,
                              const char *what) {
    return FAIL(cx, STATUS_DATA, "%s %s is past the limit of %" PRId64 " %s", table->role,
                table->path, most, what);
}

enum status table_read(struct context *cx, struct table *table) {
    struct cursor cursor = {.separator = table->separator};
    TRY(text_file_read(cx, table->role, table->path, MOST_BYTES, &cursor.rest));
    int64_t lines = count_lines(cursor.rest);
    if (lines > table->most_rows + 1)
        return fail_limit(cx, table, table->most_rows, "rows");
    table->columns = table->rows = 0;
    table->titles = context_alloc(cx, MOST_COLUMNS, sizeof(char *));
    while (table->titles && cursor.rest && *cursor.rest && table->columns == 0)
        table->columns = next_row(&cursor, table->titles, MOST_COLUMNS);
    if (table->columns > MOST_COLUMNS)
        return fail_limit(cx, table, MOST_COLUMNS, "columns");
    if (lines * table->columns > MOST_CELLS)
        return fail_limit(cx, table, MOST_CELLS, "cells");
    table->cells = context_alloc(cx, lines * table->columns, sizeof(char *));
    if (!table->titles || !table->cells)
        return FAIL_MEMORY(cx);
    for (int64_t column = 0; column < table->columns; column++)
        table->titles[column] = table->titles[column] ? table->titles[column] : "";
    while (cursor.rest && *cursor.rest && table->rows < lines)
        table->rows +=
            next_row(&cursor, table->cells + table->rows * table->columns, table->columns) > 0;
    if (!cursor.rest)
        return FAIL(cx, STATUS_DATA, "%s %s has a quote that is not closed", table->role,
                    table->path);
    return STATUS_OK;
}

static bool is_title(const char *typed, const char *title) {
    for (; *typed && *title; typed++, title++)
        if (tolower((unsigned char)*typed) != *title && !(*title == '_' && strchr(" -", *typed)))
            return false;
    return *typed == *title;
}

int64_t table_column(const struct table *table, const char *title) {
    for (int64_t column = 0; column < table->columns; column++)
        if (is_title(table->titles[column], title))
            return column;
    return -1;
}

enum status table_require(struct context *cx, const struct table *table, const char *title,
                          int64_t *column) {
    *column = table_column(table, title);
    if (*column < 0)
        return FAIL(cx, STATUS_DATA,
                    "%s %s has no column '%s'; its first line must give the columns' titles, with "
                    "%s",
                    table->role, table->path, title,
                    table->separator == '\t' ? "tabs between them, not commas or spaces"
                                             : "commas between them");
    return STATUS_OK;
}

const char *table_cell(const struct table *table, int64_t row, int64_t column) {
    const char *cell = column < 0 ? NULL : table->cells[row * table->columns + column];
    return cell && strcasecmp(cell, "n/a") != 0 ? cell : "";
}

enum status table_number(struct context *cx, const struct table *table, int64_t row, int64_t column,
                         double *number) {
    const char *cell = table_cell(table, row, column);
    *number = text_number(cell);
    if (isnan(*number) && *cell && strcasecmp(cell, "NaN") != 0 && strcasecmp(cell, "NA") != 0)
        return FAIL(cx, STATUS_DATA,
                    "%s %s has the %.40s '%.100s' in row %" PRId64
                    " below the titles; write a plain number there, or n/a",
                    table->role, table->path, table->titles[column], cell, row + 1);
    return STATUS_OK;
}

/* Not every reader of BIDS takes quotes, so what would need them becomes a blank. */
void table_put(FILE *stream, const char *text, bool ends_row) {
    for (const char *at = *text ? text : "n/a"; *at; at++)
        fputc(strchr("\t\r\n", *at) ? ' ' : at == text && *at == '"' ? '\'' : *at, stream);
    fputc(ends_row ? '\n' : '\t', stream);
}
