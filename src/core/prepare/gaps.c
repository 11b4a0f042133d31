/* The stretches that are left out. */
#include "core/prepare/steps.h"

#include <stdlib.h>

static int by_first(const void *left, const void *right) {
    const struct gap *a = left, *b = right;
    return a->first != b->first ? (a->first > b->first) - (a->first < b->first)
                                : (int)a->reason - (int)b->reason;
}

enum status gaps_add(struct context *cx, struct gaps *gaps, const struct gap *more, int64_t count) {
    int64_t total = gaps->count + count, kept = 0;
    struct gap *all = context_alloc(cx, total, sizeof *all);
    if (!all)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < total; k++)
        all[k] = k < gaps->count ? gaps->each[k] : more[k - gaps->count];
    qsort(all, (size_t)total, sizeof *all, by_first);
    for (int64_t k = 0; k < total; k++) {
        struct gap next = all[k], *last = kept ? &all[kept - 1] : NULL;
        if (last && next.first < last->end)
            next.first = last->end;
        if (next.first >= next.end)
            continue;
        if (last && next.first == last->end && next.reason == last->reason)
            last->end = next.end;
        else
            all[kept++] = next;
    }
    *gaps = (struct gaps){all, kept};
    return STATUS_OK;
}

static int64_t multiples_below(int64_t end, int64_t step) {
    return (end + step - 1) / step;
}

int64_t gaps_count_kept(const struct gaps *gaps, int64_t samples, int64_t step) {
    int64_t kept = multiples_below(samples, step);
    for (int64_t k = 0; k < gaps->count; k++)
        kept -=
            multiples_below(gaps->each[k].end, step) - multiples_below(gaps->each[k].first, step);
    return kept;
}

enum status gaps_add_marked(struct context *cx, struct gaps *gaps, const struct data *recording) {
    const int64_t *pairs = recording->marked.each, count = recording->marked.count / 2;
    struct gap *marked = context_alloc(cx, count, sizeof *marked);
    if (!marked)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < count; k++)
        marked[k] = (struct gap){pairs[2 * k], pairs[2 * k + 1], CUDAICA_MARKED};
    return gaps_add(cx, gaps, marked, count);
}
