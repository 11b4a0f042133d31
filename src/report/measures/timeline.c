#include "report/measures/timeline.h"

#include "base/counts.h"
#include "base/highpass.h"
#include "base/parallel.h"

#include <math.h>
#include <stdlib.h>

static void add_span(struct spans *spans, int64_t first, int64_t end) {
    if (first < end)
        spans->items[spans->count++] = (struct span){first, end};
}

static int compare_samples(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Sorts the edges, of which the first must be 0. */
static void cut_at(struct spans *spans, int64_t *edges, int64_t count, int64_t samples) {
    qsort(edges, (size_t)count, sizeof *edges, compare_samples);
    for (int64_t i = 0; i < count; i++)
        add_span(spans, edges[i], i + 1 < count ? smaller(edges[i + 1], samples) : samples);
}

static void find_edges(const struct input *input, int64_t *edges, struct timeline *timeline) {
    int64_t count = 1;
    for (int64_t run = 1; run < input->runs; run++)
        edges[count++] = input->run_starts[run];
    cut_at(&timeline->runs, edges, count, timeline->samples);
    for (int64_t epoch = 1; epoch < input->epochs; epoch++)
        edges[count++] = epoch * input->frames;
    for (int64_t i = 0; i < input->event_count; i++)
        if (input->events[i].is_boundary && input->events[i].first > 0)
            edges[count++] = input->events[i].first;
    cut_at(&timeline->unbroken, edges, count, timeline->samples);
}

static void find_kept(struct timeline *timeline) {
    const struct spans *left_out = &timeline->left_out;
    for (int64_t i = 0; i < timeline->unbroken.count; i++) {
        struct span rest = timeline->unbroken.items[i];
        for (int64_t gap = spans_search(left_out, rest.first);
             gap < left_out->count && left_out->items[gap].first < rest.end; gap++) {
            add_span(&timeline->kept, rest.first, left_out->items[gap].first);
            rest.first = left_out->items[gap].end;
        }
        add_span(&timeline->kept, rest.first, rest.end);
    }
    for (int64_t i = 0; i < timeline->kept.count; i++) {
        int64_t length = timeline->kept.items[i].end - timeline->kept.items[i].first;
        timeline->kept_samples += length;
        timeline->longest_kept = larger(timeline->longest_kept, length);
    }
}

enum status timeline_plan(struct context *cx, const struct recording *recording,
                          const struct fit *result, struct timeline *timeline) {
    const struct input *input = &recording->input;
    int64_t gaps = 0, columns = 0, most = 1 + input->runs + input->epochs + input->event_count;
    const double *left_out = cudaica_array(result->all, "left_out", &gaps, &columns);
    double highpass = cudaica_number(result->all, "options.highpass");
    int64_t *edges = context_alloc(cx, most, sizeof *edges);
    *timeline = (struct timeline){
        .samples = recording->samples,
        .sample_rate = input->sample_rate,
        .highpass = highpass > 0 ? highpass : 0,
        .runs.items = context_alloc(cx, 1 + input->runs, sizeof(struct span)),
        .unbroken.items = context_alloc(cx, most, sizeof(struct span)),
        .left_out.items = context_alloc(cx, 1 + gaps, sizeof(struct span)),
        .kept.items = context_alloc(cx, most + gaps, sizeof(struct span)),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    find_edges(input, edges, timeline);
    for (const double *row = left_out; row && row < left_out + gaps * columns; row += columns)
        add_span(&timeline->left_out, (int64_t)row[0], (int64_t)row[1]);
    find_kept(timeline);
    return STATUS_OK;
}

void timeline_standardise(const struct timeline *timeline, const float *series, int64_t stride,
                          float *signal) {
    double sum = 0, squares = 0, count = (double)timeline->kept_samples;
    for (int64_t t = 0; t < timeline->samples; t++)
        signal[t] = series[t * stride];
    for (int64_t i = 0; i < timeline->kept.count; i++) {
#pragma omp simd reduction(+ : sum, squares)
        for (int64_t t = timeline->kept.items[i].first; t < timeline->kept.items[i].end; t++) {
            sum += signal[t];
            squares += (double)signal[t] * signal[t];
        }
    }
    double mean = sum / count, variance = squares / count - mean * mean;
    double scale = variance > 0 ? 1 / sqrt(variance) : NAN;
#pragma omp simd
    for (int64_t t = 0; t < timeline->samples; t++)
        signal[t] = (float)((signal[t] - mean) * scale);
}

int64_t spans_search(const struct spans *spans, int64_t sample) {
    int64_t low = 0, high = spans->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (spans->items[middle].end > sample)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct preparation {
    const struct timeline *timeline;
    struct highpass filter;
    float *rows;
    int64_t width;
    _Atomic bool lacked_memory;
};

static void filter_stretch(void *shared, int64_t task, int worker) {
    struct preparation *work = shared;
    struct span span = work->timeline->unbroken.items[task];
    (void)worker;
    if (!highpass_floats(&work->filter, work->rows + span.first * work->width,
                         span.end - span.first, work->width, work->width))
        work->lacked_memory = true;
}

/* By the mean of the samples kept. */
static void centre_run(void *shared, int64_t task, int worker) {
    const struct preparation *work = shared;
    const struct spans *kept = &work->timeline->kept;
    struct span run = work->timeline->runs.items[task];
    double sums[MOST_SERIES] = {0};
    int64_t count = 0;
    (void)worker;
    for (int64_t piece = spans_search(kept, run.first);
         piece < kept->count && kept->items[piece].first < run.end; piece++)
        for (int64_t t = kept->items[piece].first; t < kept->items[piece].end; t++, count++)
            for (int64_t i = 0; i < work->width; i++)
                sums[i] += work->rows[t * work->width + i];
    for (int64_t t = run.first; t < run.end && count > 0; t++)
        for (int64_t i = 0; i < work->width; i++)
            work->rows[t * work->width + i] -= (float)(sums[i] / (double)count);
}

enum status timeline_prepare(struct context *cx, const struct timeline *timeline, float *rows,
                             int64_t width) {
    struct preparation work = {.timeline = timeline, .rows = rows, .width = width};
    int workers = parallel_share(cx);
    if (timeline->highpass > 0) {
        work.filter = highpass_design(timeline->highpass, timeline->sample_rate);
        parallel_for(workers, timeline->unbroken.count, filter_stretch, &work);
    } else if (timeline->runs.count > 1) {
        parallel_for(workers, timeline->runs.count, centre_run, &work);
    }
    return work.lacked_memory ? FAIL_MEMORY(cx) : STATUS_OK;
}
