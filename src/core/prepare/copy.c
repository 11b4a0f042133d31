/* The copy of the samples that is centred, filtered and thinned. */
#include "core/prepare/steps.h"

#include "base/counts.h"
#include "base/highpass.h"
#include "base/parallel.h"

enum {
    PARTS = 64,          /* of a stretch of rows, whatever the number of threads */
    STRIP_CHANNELS = 32, /* that one task filters */
    FEW_ROWS = 16384,    /* for which no threads are started */
    ROW_GAP = 16,        /* keeps cache lines apart */
};

static void *row_at(const struct copy *copy, int64_t row) {
    return (char *)copy->values + (size_t)(row * copy->data.channels) * copy->data.element_bytes;
}

enum status copy_open(struct context *cx, const struct data *recording, int64_t room,
                      struct copy *copy) {
    copy->values = context_alloc(cx, room * recording->channels, recording->element_bytes);
    copy->origins = context_alloc(cx, room, sizeof *copy->origins);
    copy->data = (struct data){.channels = recording->channels,
                               .element_bytes = recording->element_bytes,
                               .values = copy->values,
                               .channel_stride = 1,
                               .sample_stride = recording->channels,
                               .numbers = recording->numbers,
                               .sample_rate = recording->sample_rate,
                               .source = recording,
                               .origins = copy->origins};
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

/* Work on the rows from `first` to `end`, in parts. */
struct rows {
    const struct copy *copy;
    int64_t first, end;
    double *numbers;
};

static int64_t part_start(const struct rows *rows, int64_t part) {
    return rows->first + (rows->end - rows->first) * part / PARTS;
}

static void fill_part(void *shared, int64_t part, int worker) {
    (void)worker;
    const struct rows *rows = shared;
    const struct copy *copy = rows->copy;
    for (int64_t row = part_start(rows, part), end = part_start(rows, part + 1); row < end;) {
        int64_t count = 1;
        while (row + count < end && copy->origins[row + count] == copy->origins[row] + count)
            count++;
        fetch_packed(copy->data.source, copy->origins[row], count, row_at(copy, row));
        row += count;
    }
}

void copy_fill(struct context *cx, struct copy *copy, const struct gaps *gaps, int64_t step) {
    int64_t count = 0;
    for (int64_t k = 0; k <= gaps->count; k++) {
        int64_t first = k ? gaps->each[k - 1].end : 0;
        int64_t end = k < gaps->count ? gaps->each[k].first : copy->data.source->samples;
        for (int64_t t = (first + step - 1) / step * step; t < end; t += step)
            copy->origins[count++] = t;
    }
    copy->data.samples = count;
    copy->data.decimation = step;
    parallel_for(parallel_share(cx), PARTS, fill_part, &(struct rows){copy, 0, count, NULL});
}

/* Sums the differences from the first row, so that the mean of a flat channel is exact. */
static void sum_part(void *shared, int64_t part, int worker) {
    (void)worker;
    const struct rows *rows = shared;
    const struct data *data = &rows->copy->data;
    double *sums = rows->numbers + part * (data->channels + ROW_GAP);
    double level[CUDAICA_MAX_CHANNELS], sample[CUDAICA_MAX_CHANNELS];
    fetch_sample(data, rows->first, level);
    for (int64_t row = part_start(rows, part), end = part_start(rows, part + 1); row < end; row++) {
        fetch_sample(data, row, sample);
#pragma omp simd
        for (int64_t i = 0; i < data->channels; i++)
            sums[i] += sample[i] - level[i];
    }
}

enum status copy_find_means(struct context *cx, const struct copy *copy, int64_t first, int64_t end,
                            double *means) {
    int64_t channels = copy->data.channels;
    struct rows rows = {copy, first, end, context_doubles(cx, PARTS * (channels + ROW_GAP))};
    if (!rows.numbers)
        return FAIL_MEMORY(cx);
    parallel_for(parallel_share(cx), PARTS, sum_part, &rows);
    fetch_sample(&copy->data, first, means);
    for (int64_t i = 0; i < channels; i++) {
        double sum = 0;
        for (int64_t part = 0; part < PARTS; part++)
            sum += rows.numbers[part * (channels + ROW_GAP) + i];
        means[i] += sum / (double)(end - first);
    }
    return STATUS_OK;
}

static void centre_part(void *shared, int64_t part, int worker) {
    (void)worker;
    const struct rows *rows = shared;
    const struct data *data = &rows->copy->data;
    for (int64_t row = part_start(rows, part), end = part_start(rows, part + 1); row < end; row++) {
        float *floats = row_at(rows->copy, row);
        double *doubles = row_at(rows->copy, row);
        for (int64_t i = 0; i < data->channels; i++)
            if (data->element_bytes == sizeof(float))
                floats[i] = (float)(floats[i] - rows->numbers[i]);
            else
                doubles[i] -= rows->numbers[i];
    }
}

enum status copy_centre(struct context *cx, struct copy *copy, bool each_stretch) {
    const struct data *data = &copy->data;
    const struct places *starts = &data->source->run_starts;
    struct rows rows = {copy, .numbers = context_doubles(cx, data->channels)};
    if (!rows.numbers)
        return FAIL_MEMORY(cx);
    for (int64_t k = 1, run = 0; k <= data->stretch_count; k++) {
        const struct kept_stretch *stretch = &data->stretches[k - 1];
        while (run < starts->count && starts->each[run] <= stretch->origin)
            run++;
        bool is_last = k == data->stretch_count ||
                       (run < starts->count && starts->each[run] <= stretch[1].origin);
        if (!each_stretch && !is_last)
            continue;
        rows.first = rows.end;
        rows.end = stretch->row + stretch->count;
        struct context scratch = {.workers = rows.end - rows.first < FEW_ROWS ? 1 : cx->workers};
        enum status status = copy_find_means(&scratch, copy, rows.first, rows.end, rows.numbers);
        parallel_for(parallel_share(&scratch), PARTS, centre_part, &rows);
        context_release(&scratch);
        if (status != STATUS_OK)
            return FAIL_MEMORY(cx);
    }
    return STATUS_OK;
}

struct filtering {
    const struct context *cx;
    const struct copy *copy;
    struct highpass filter;
    int64_t strips;
    _Atomic bool lacked_memory;
};

static void filter_strip(void *shared, int64_t task, int worker) {
    (void)worker;
    struct filtering *work = shared;
    const struct kept_stretch *stretch = work->copy->data.stretches + task / work->strips;
    int64_t count = stretch->count;
    int64_t channels = work->copy->data.channels, first = task % work->strips * STRIP_CHANNELS;
    int64_t width = smaller(STRIP_CHANNELS, channels - first);
    void *rows = row_at(work->copy, stretch->row);
    if (context_must_stop(work->cx))
        return;
    if (!(work->copy->data.element_bytes == sizeof(float)
              ? highpass_floats(&work->filter, (float *)rows + first, count, width, channels)
              : highpass_doubles(&work->filter, (double *)rows + first, count, width, channels)))
        work->lacked_memory = true;
}

enum status copy_filter(struct context *cx, struct copy *copy, double cutoff) {
    struct filtering work = {cx, copy, highpass_design(cutoff, copy->data.sample_rate),
                             .strips = (copy->data.channels - 1) / STRIP_CHANNELS + 1};
    parallel_for(parallel_share(cx), copy->data.stretch_count * work.strips, filter_strip, &work);
    return work.lacked_memory ? FAIL_MEMORY(cx) : context_check_stop(cx);
}

void copy_decimate(struct copy *copy, int64_t step) {
    int64_t kept = 0;
    for (int64_t row = 0; row < copy->data.samples; row++) {
        if (copy->origins[row] % step)
            continue;
        memmove(row_at(copy, kept), row_at(copy, row),
                (size_t)copy->data.channels * copy->data.element_bytes);
        copy->origins[kept++] = copy->origins[row];
    }
    copy->data.samples = kept;
    copy->data.decimation = step;
}
