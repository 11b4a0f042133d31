/* The stretches that are left out. */
#include "core/prepare/steps.h"

#include "base/counts.h"

#include <stdlib.h>

static int by_first(const void *left, const void *right) {
    const struct gap *a = left, *b = right;
    return a->samples.first != b->samples.first
               ? (a->samples.first > b->samples.first) - (a->samples.first < b->samples.first)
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
        if (last && next.samples.first < last->samples.end)
            next.samples.first = last->samples.end;
        if (next.samples.first >= next.samples.end)
            continue;
        if (last && next.samples.first == last->samples.end && next.reason == last->reason)
            last->samples.end = next.samples.end;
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
        kept -= multiples_below(gaps->each[k].samples.end, step) -
                multiples_below(gaps->each[k].samples.first, step);
    return kept;
}

/* Asked of rising samples. `next` is the place in the list that has been reached. */
static int64_t first_after(const struct places *places, int64_t *next, int64_t t) {
    while (*next < places->count && places->each[*next] <= t)
        ++*next;
    return *next < places->count ? places->each[*next] : INT64_MAX;
}

enum status gaps_cut_stretches(struct context *cx, const struct gaps *gaps,
                               const struct data *recording, int64_t step, struct data *rows) {
    int64_t epochs = larger(recording->epochs, 1), frames = recording->samples / epochs;
    int64_t most = gaps->count + epochs + recording->run_starts.count + recording->boundaries.count;
    struct kept_stretch *stretches = context_alloc(cx, most, sizeof *stretches);
    if (!stretches)
        return FAIL_MEMORY(cx);
    int64_t count = 0, row = 0, run = 0, boundary = 0;
    for (int64_t k = 0; k <= gaps->count; k++) {
        int64_t next_gap = k < gaps->count ? gaps->each[k].samples.first : recording->samples;
        for (int64_t first = k ? gaps->each[k - 1].samples.end : 0, end; first < next_gap;
             first = end) {
            end = smaller(next_gap, (first / frames + 1) * frames);
            end = smaller(end, first_after(&recording->run_starts, &run, first));
            end = smaller(end, first_after(&recording->boundaries, &boundary, first));
            int64_t before = multiples_below(first, step);
            int64_t kept = multiples_below(end, step) - before;
            if (kept > 0)
                stretches[count++] = (struct kept_stretch){row, before * step, kept};
            row += kept;
        }
    }
    rows->stretches = stretches;
    rows->stretch_count = count;
    rows->decimation = step;
    rows->samples = row;
    return STATUS_OK;
}

enum status gaps_add_marked(struct context *cx, struct gaps *gaps, const struct data *recording) {
    const int64_t *pairs = recording->marked.each, count = recording->marked.count / 2;
    struct gap *marked = context_alloc(cx, count, sizeof *marked);
    if (!marked)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < count; k++)
        marked[k] = (struct gap){{pairs[2 * k], pairs[2 * k + 1]}, CUDAICA_MARKED};
    return gaps_add(cx, gaps, marked, count);
}
