#include "core/describe/segments.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "core/prepare/steps.h"

enum { LEAST_RATE = 30, LEAST_SECONDS = 4, MOST_SECONDS = 30 };
enum { SEGMENT_VALUES = 1 << 20, ALL_VALUES = 1 << 27 };

static int64_t count_parts(const struct kept_stretch *stretch, int64_t most) {
    return (stretch->count + most - 1) / most;
}

enum status segments_plan(struct context *cx, const struct data *data, struct segments *segments) {
    double rate = data->sample_rate;
    struct gaps gaps = {0};
    struct data kept = {0};
    *segments = (struct segments){data, .workers = parallel_share(cx)};
    if (!(rate >= LEAST_RATE))
        return STATUS_OK;
    TRY(gaps_add_marked(cx, &gaps, data));
    TRY(gaps_cut_stretches(cx, &gaps, data, 1, &kept));
    int64_t most = larger((int64_t)(LEAST_SECONDS * rate),
                          smaller((int64_t)(MOST_SECONDS * rate), SEGMENT_VALUES / data->channels));
    int64_t every = 1 + kept.samples * data->channels / ALL_VALUES, seen = 0;
    segments->each =
        context_alloc(cx, kept.stretch_count + kept.samples / most, sizeof *segments->each);
    if (!segments->each)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < kept.stretch_count; k++) {
        const struct kept_stretch *stretch = &kept.stretches[k];
        int64_t parts = count_parts(stretch, most), length = stretch->count / parts;
        for (int64_t part = 0; part < parts && length > (int64_t)(rate / 2); part++)
            if (seen++ % every == 0) {
                segments->each[segments->count++] =
                    (struct segment){stretch->origin + part * length, length};
                segments->longest = larger(segments->longest, length);
            }
    }
    segments->filter = highpass_design(1, rate);
    segments->rows = context_doubles(cx, segments->workers * segments->longest * data->channels);
    return segments->rows ? STATUS_OK : FAIL_MEMORY(cx);
}

struct visit {
    const struct context *cx;
    const struct segments *segments;
    segment_visitor *visitor;
    void *shared;
    const double *zeros;
    _Atomic bool lacks_memory;
    _Atomic enum status reading;
};

static void visit_one(void *shared, int64_t index, int worker) {
    struct visit *visit = shared;
    const struct segments *segments = visit->segments;
    const struct segment *segment = &segments->each[index];
    double *rows = segments->rows + worker * segments->longest * segments->data->channels;
    if (context_must_stop(visit->cx))
        return;
    enum status status =
        fetch_centred(segments->data, visit->zeros, segment->first, segment->count, rows);
    if (status != STATUS_OK)
        visit->reading = status;
    else if (!visit->visitor(visit->shared, index, rows, worker))
        visit->lacks_memory = true;
}

enum status segments_visit(struct context *cx, const struct segments *segments,
                           segment_visitor *visitor, void *shared) {
    struct visit visit = {cx, segments, visitor, shared,
                          .zeros = context_doubles(cx, segments->data->channels)};
    if (visit.zeros)
        parallel_for(segments->workers, segments->count, visit_one, &visit);
    return !visit.zeros || visit.lacks_memory ? FAIL_MEMORY(cx)
                                              : data_check_reading(cx, visit.reading);
}
