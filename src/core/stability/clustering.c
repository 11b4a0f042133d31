/* Average linkage by the chain of nearest neighbours, whose time is the square of the rows. */
#include "core/stability/clustering.h"

#include "base/counts.h"
#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { STRIP_ROWS = 64 };

/* A cluster goes by the number of its first row. */
struct merge {
    int64_t kept, absorbed, turn;
    double similarity, pairs; /* the mean over so many pairs, with one row from each cluster */
};

struct linkage {
    struct context *cx;
    struct unit_rows rows;
    double *similarities; /* between clusters: the triangle below the diagonal, row by row */
    double *strips;       /* STRIP_ROWS whole rows of them for each worker */
    double *sizes;
    double *totals, *within; /* similarities to all other rows, and among the cluster's own */
    int64_t *active, active_count;
    int64_t *chain, *parents;
    struct merge *merges;
};

double clustering_bytes(double rows, double width) {
    return rows * (rows / 2 + MAX_WORKERS * STRIP_ROWS + 2 * width) * sizeof(double);
}

static double *between(const struct linkage *linkage, int64_t one, int64_t other) {
    int64_t row = larger(one, other);
    return linkage->similarities + row * (row - 1) / 2 + smaller(one, other);
}

static void fill_strip(void *shared, int64_t strip, int worker) {
    const struct linkage *linkage = shared;
    int64_t first = strip * STRIP_ROWS, end = smaller(first + STRIP_ROWS, linkage->rows.count);
    double *correlations = linkage->strips + linkage->rows.count * STRIP_ROWS * worker;
    unit_rows_correlate(unit_rows_part(linkage->rows, first, end - first),
                        unit_rows_part(linkage->rows, 0, end), correlations);
    for (int64_t row = first; row < end; row++) {
        double *similarities = between(linkage, row, 0);
        for (int64_t column = 0; column < row; column++)
            similarities[column] = fabs(correlations[(row - first) * end + column]);
    }
}

static void start_singly(struct linkage *linkage) {
    linkage->active_count = linkage->rows.count;
    for (int64_t row = 0; row < linkage->rows.count; row++) {
        const double *similarities = between(linkage, row, 0);
        double total = 0;
        for (int64_t column = 0; column < row; column++) {
            total += similarities[column];
            linkage->totals[column] += similarities[column];
        }
        linkage->totals[row] = total;
        linkage->active[row] = linkage->parents[row] = row;
        linkage->sizes[row] = 1;
    }
}

/* `before` is the cluster that led here, or -1. It wins a tie, so that the chain ends. */
static int64_t nearest(const struct linkage *linkage, int64_t cluster, int64_t before) {
    int64_t best = before;
    double most = before < 0 ? -1 : *between(linkage, cluster, before);
    for (int64_t k = 0; k < linkage->active_count; k++) {
        int64_t other = linkage->active[k];
        if (other != cluster && *between(linkage, cluster, other) > most) {
            most = *between(linkage, cluster, other);
            best = other;
        }
    }
    return best;
}

static void join(struct linkage *linkage, int64_t kept, int64_t absorbed) {
    int64_t turn = linkage->rows.count - linkage->active_count, remaining = 0;
    double *sizes = linkage->sizes, share = sizes[absorbed] / (sizes[kept] + sizes[absorbed]);
    linkage->merges[turn] = (struct merge){kept, absorbed, turn, *between(linkage, kept, absorbed),
                                           sizes[kept] * sizes[absorbed]};
    for (int64_t k = 0; k < linkage->active_count; k++) {
        int64_t other = linkage->active[k];
        if (other == absorbed)
            continue;
        linkage->active[remaining++] = other;
        if (other != kept) {
            double *mean = between(linkage, kept, other);
            *mean += share * (*between(linkage, absorbed, other) - *mean);
        }
    }
    linkage->active_count = remaining;
    sizes[kept] += sizes[absorbed];
}

/* Two clusters that are each other's nearest would be joined sooner or later, whatever else is. */
static enum status join_all(struct linkage *linkage) {
    int64_t *chain = linkage->chain, length = 0;
    while (linkage->active_count > 1) {
        if (length == 0)
            chain[length++] = linkage->active[0];
        int64_t last = chain[length - 1], before = length > 1 ? chain[length - 2] : -1;
        int64_t next = nearest(linkage, last, before);
        if (next != before) {
            chain[length++] = next;
            continue;
        }
        join(linkage, smaller(last, before), larger(last, before));
        length -= 2;
        if (linkage->active_count % STRIP_ROWS == 0)
            TRY(context_check_stop(linkage->cx));
    }
    return STATUS_OK;
}

static int most_similar_first(const void *left, const void *right) {
    const struct merge *a = left, *b = right;
    if (a->similarity != b->similarity)
        return a->similarity < b->similarity ? 1 : -1;
    return a->turn < b->turn ? -1 : 1;
}

static int64_t cluster_of(const struct linkage *linkage, int64_t row) {
    while (linkage->parents[row] != row)
        row = linkage->parents[row];
    return row;
}

/* Makes the merges anew, the closest first, until so many clusters are left. */
static void cut(struct linkage *linkage, int64_t clusters) {
    int64_t count = linkage->rows.count;
    qsort(linkage->merges, (size_t)count - 1, sizeof *linkage->merges, most_similar_first);
    for (int64_t row = 0; row < count; row++)
        linkage->sizes[row] = 1;
    for (const struct merge *merge = linkage->merges; merge < linkage->merges + count - clusters;
         merge++) {
        int64_t kept = cluster_of(linkage, merge->kept);
        int64_t absorbed = cluster_of(linkage, merge->absorbed);
        linkage->parents[absorbed] = kept;
        linkage->sizes[kept] += linkage->sizes[absorbed];
        linkage->totals[kept] += linkage->totals[absorbed];
        linkage->within[kept] += linkage->within[absorbed] + 2 * merge->similarity * merge->pairs;
    }
}

/* A mean over no pairs counts as 0. */
static double quality_index(const struct linkage *linkage, int64_t cluster) {
    double size = linkage->sizes[cluster], others = (double)linkage->rows.count - size;
    double within = linkage->within[cluster];
    return (size > 1 ? within / (size * (size - 1)) : 0) -
           (others > 0 ? (linkage->totals[cluster] - within) / (size * others) : 0);
}

enum status clustering_find_stability(struct context *cx, struct unit_rows rows,
                                      double *stability) {
    int64_t count = rows.count;
    int workers = parallel_share(cx);
    struct linkage linkage = {
        .cx = cx,
        .rows = rows,
        .similarities = context_doubles(cx, count * (count - 1) / 2 + 1),
        .strips = context_doubles(cx, count * STRIP_ROWS * workers),
        .sizes = context_doubles(cx, count),
        .totals = context_doubles(cx, count),
        .within = context_doubles(cx, count),
        .active = context_alloc(cx, count, sizeof(int64_t)),
        .chain = context_alloc(cx, count, sizeof(int64_t)),
        .parents = context_alloc(cx, count, sizeof(int64_t)),
        .merges = context_alloc(cx, count, sizeof(struct merge)),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    parallel_for(workers, (count + STRIP_ROWS - 1) / STRIP_ROWS, fill_strip, &linkage);
    start_singly(&linkage);
    TRY(join_all(&linkage));
    cut(&linkage, rows.width);
    for (int64_t k = 0; k < rows.width; k++)
        stability[k] = quality_index(&linkage, cluster_of(&linkage, k));
    return STATUS_OK;
}
