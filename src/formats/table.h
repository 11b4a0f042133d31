/* A table of text with a line of titles, as BIDS and spreadsheets write it. */
#ifndef CUDAICA_TABLE_H
#define CUDAICA_TABLE_H

#include "base/context.h"

#include <stdio.h>

struct table {
    const char *role, *path; /* for messages */
    char separator;
    int64_t most_rows;

    int64_t columns, rows; /* without the titles, and without empty rows */
    const char **titles, **cells;
};

/* Fills in a table that has its first four members. */
enum status table_read(struct context *cx, struct table *table);

/* The column of that lower-case title, or -1. "Trial Type" will do for trial_type. */
int64_t table_column(const struct table *table, const char *title);

/* The same, for a column that must be there. */
enum status table_require(struct context *cx, const struct table *table, const char *title,
                          int64_t *column);

/* Empty for "n/a", and for the column -1. */
const char *table_cell(const struct table *table, int64_t row, int64_t column);

/* NaN for a cell that is empty, or says NaN or NA. Any other text but a number is an error. */
enum status table_number(struct context *cx, const struct table *table, int64_t row, int64_t column,
                         double *number);

/* Writes one cell, and the tab or the line's end after it. */
void table_put(FILE *stream, const char *text, bool ends_row);

#endif
