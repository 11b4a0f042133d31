/* The Hungarian method, by shortest augmenting paths, on a square that is padded with zeros. */
#include "core/stability/pairing.h"

#include "base/counts.h"

#include <math.h>

enum { NOBODY = -1 };

/* Column `size` is an extra one, from which each new row sets out. */
struct assignment {
    const double *correlations;
    int64_t rows, columns, size;
    double *row_prices, *column_prices, *distances;
    int64_t *owners, *came_from; /* of each column: its row, and the column before it on the path */
    bool *reached;
};

static double reduced_cost(const struct assignment *a, int64_t row, int64_t column) {
    bool is_real = row < a->rows && column < a->columns;
    return (is_real ? -fabs(a->correlations[row * a->columns + column]) : 0) - a->row_prices[row] -
           a->column_prices[column];
}

/* Extends the search by the row that owns a column, and returns the nearest new column. */
static int64_t reach_further(struct assignment *a, int64_t from) {
    int64_t next = NOBODY;
    a->reached[from] = true;
    for (int64_t column = 0; column < a->size; column++) {
        if (a->reached[column])
            continue;
        double cost = reduced_cost(a, a->owners[from], column);
        if (cost < a->distances[column]) {
            a->distances[column] = cost;
            a->came_from[column] = from;
        }
        if (next == NOBODY || a->distances[column] < a->distances[next])
            next = column;
    }
    double step = a->distances[next];
    for (int64_t column = 0; column <= a->size; column++)
        if (a->reached[column]) {
            a->row_prices[a->owners[column]] += step;
            a->column_prices[column] -= step;
        } else {
            a->distances[column] -= step;
        }
    return next;
}

static void add_row(struct assignment *a, int64_t row) {
    for (int64_t column = 0; column <= a->size; column++) {
        a->distances[column] = INFINITY;
        a->reached[column] = false;
    }
    int64_t column = a->size;
    a->owners[column] = row;
    while (a->owners[column] != NOBODY)
        column = reach_further(a, column);
    for (; column != a->size; column = a->came_from[column])
        a->owners[column] = a->owners[a->came_from[column]];
}

enum status pairing_find(struct context *cx, const double *correlations, int64_t rows,
                         int64_t columns, int64_t *partners) {
    int64_t size = larger(rows, columns);
    struct assignment a = {
        correlations,
        rows,
        columns,
        size,
        .row_prices = context_doubles(cx, size),
        .column_prices = context_doubles(cx, size + 1),
        .distances = context_doubles(cx, size + 1),
        .owners = context_alloc(cx, size + 1, sizeof(int64_t)),
        .came_from = context_alloc(cx, size + 1, sizeof(int64_t)),
        .reached = context_alloc(cx, size + 1, sizeof(bool)),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t column = 0; column < size; column++)
        a.owners[column] = NOBODY;
    for (int64_t row = 0; row < size; row++)
        add_row(&a, row);
    for (int64_t column = 0; column < size; column++)
        if (a.owners[column] < rows)
            partners[a.owners[column]] = column < columns ? column : NOBODY;
    return STATUS_OK;
}
