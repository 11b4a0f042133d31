#include "report/time_axis.h"

#include "base/counts.h"

#include <stdlib.h>

static void add_range(struct sample_ranges *ranges, int64_t first, int64_t end) {
    if (first < end)
        ranges->each[ranges->count++] = (struct sample_range){first, end};
}

static int compare_samples(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Sorts the edges, of which the first must be 0. */
static void cut_at(struct sample_ranges *ranges, int64_t *edges, int64_t count, int64_t samples) {
    qsort(edges, (size_t)count, sizeof *edges, compare_samples);
    for (int64_t i = 0; i < count; i++)
        add_range(ranges, edges[i], i + 1 < count ? smaller(edges[i + 1], samples) : samples);
}

static void find_edges(const struct input *input, int64_t *edges, struct time_axis *axis) {
    int64_t count = 1;
    for (int64_t run = 1; run < input->runs; run++)
        edges[count++] = input->run_starts[run];
    cut_at(&axis->runs, edges, count, axis->samples);
    for (int64_t epoch = 1; epoch < input->epochs; epoch++)
        edges[count++] = epoch * input->frames;
    for (int64_t i = 0; i < input->event_count; i++)
        if (input->events[i].is_boundary && input->events[i].first > 0)
            edges[count++] = input->events[i].first;
    cut_at(&axis->unbroken, edges, count, axis->samples);
}

enum status time_axis_find(struct context *cx, const struct recording *recording,
                           const struct fit *result, struct time_axis *axis) {
    const struct input *input = &recording->input;
    int64_t gaps = 0, columns = 0, most = 1 + input->runs + input->epochs + input->event_count;
    const double *left_out = cudaica_array(result->all, "left_out", &gaps, &columns);
    int64_t *edges = context_alloc(cx, most, sizeof *edges);
    *axis = (struct time_axis){
        .samples = recording->samples,
        .sample_rate = input->sample_rate,
        .runs.each = context_alloc(cx, 1 + input->runs, sizeof(struct sample_range)),
        .unbroken.each = context_alloc(cx, most, sizeof(struct sample_range)),
        .left_out.each = context_alloc(cx, 1 + gaps, sizeof(struct sample_range)),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    find_edges(input, edges, axis);
    for (const double *row = left_out; row && row < left_out + gaps * columns; row += columns)
        add_range(&axis->left_out, (int64_t)row[0], (int64_t)row[1]);
    return STATUS_OK;
}

int64_t ranges_search(const struct sample_ranges *ranges, int64_t sample) {
    int64_t low = 0, high = ranges->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (ranges->each[middle].end > sample)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
