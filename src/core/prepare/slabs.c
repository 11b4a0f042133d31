#include "core/prepare/slabs.h"

#include "base/counts.h"
#include "core/prepare/selection.h"

#include <string.h>

enum { SLAB_VALUES = 1 << 25, MARGINS_PER_SLAB = 8 };

/* Where a slab cuts a stretch, it takes in this many samples more. In them the filter forgets the
 * cut, to below the rounding of the samples' type. */
static int64_t margin_of(const struct data *shape, double cutoff) {
    int64_t settlings = shape->element_bytes == sizeof(float) ? 3 : 5;
    return cutoff > 0 ? settlings * highpass_design(cutoff, shape->sample_rate).settling : 0;
}

int64_t slab_usual_rows(const struct data *shape) {
    return smaller(shape->samples, larger(SLAB_VALUES / shape->channels, LONGEST_SPAN + 1));
}

int64_t slab_rows(const struct data *shape, double cutoff, int64_t least) {
    return smaller(shape->samples, larger(least, MARGINS_PER_SLAB * margin_of(shape, cutoff)));
}

/* ---- Screening ---- */

/* One request to the summer, and the part of it that is in the slab. */
struct request {
    const struct sample_span *spans;
    int64_t count, done;
    struct sample_span *staged; /* those in hand, by their rows in the slab */
    int64_t held;
    struct kept_stretch *stretches;
    struct arena scratch;
};

static enum status request_open(struct context *cx, const struct sample_span *spans, int64_t count,
                                struct request *request) {
    *request = (struct request){spans, .count = count};
    request->staged = arena_alloc(&request->scratch, count, sizeof *request->staged);
    request->stretches = arena_alloc(&request->scratch, count, sizeof *request->stretches);
    return request->scratch.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

/* Brings the next spans into the slab. There are none at the end. */
static enum status stage(struct context *cx, const struct slab_summer *sums,
                         struct request *request) {
    int64_t count = 0, row = 0, reached = -1;
    request->done += request->held;
    for (request->held = 0; request->done + request->held < request->count; request->held++) {
        struct sample_span span = request->spans[request->done + request->held];
        bool follows = span.first == reached;
        int64_t before = !follows && span.continues;
        if (row + before + span.count > sums->slab->rows.samples)
            break;
        if (!follows)
            request->stretches[count++] = (struct kept_stretch){row, span.first - before, 0};
        request->stretches[count - 1].count += before + span.count;
        reached = span.first + span.count;
        span.first = row + before;
        row = span.first + span.count;
        request->staged[request->held] = span;
    }
    struct data part;
    selection_open(sums->rows, request->stretches, count, 1, &part);
    enum status status = count ? sums->slab->ops->take(sums->slab, &part) : STATUS_OK;
    return context_pass_on(cx, sums->slab->cx, status);
}

#define FOR_EACH_SLAB(cx, sums, request, status)                                                   \
    while ((status) == STATUS_OK && ((status) = stage(cx, sums, request)) == STATUS_OK &&          \
           (request)->held > 0)

static enum status sum_channels(const struct summer *summer, struct context *cx,
                                const struct sample_span *spans, int64_t count,
                                struct channel_sums *sums) {
    const struct slab_summer *self = summer->samples;
    const struct summer *slab = &self->slab->summer;
    struct request request;
    enum status status = request_open(cx, spans, count, &request);
    FOR_EACH_SLAB(cx, self, &request, status) {
        status = slab->channels(slab, cx, request.staged, request.held,
                                sums + request.done * self->rows->channels);
    }
    arena_release(&request.scratch);
    return status;
}

static enum status sum_windows(const struct summer *summer, struct context *cx,
                               const struct sample_span *spans, int64_t count,
                               const struct yardstick *yardstick, float quiet,
                               struct window_sums *sums, uint8_t *marks) {
    const struct slab_summer *self = summer->samples;
    const struct summer *slab = &self->slab->summer;
    struct request request;
    enum status status = request_open(cx, spans, count, &request);
    uint8_t *staged = marks ? arena_alloc(&request.scratch, self->slab->rows.samples, 1) : NULL;
    if (marks && !staged)
        status = FAIL_MEMORY(cx);
    FOR_EACH_SLAB(cx, self, &request, status) {
        status = slab->windows(slab, cx, request.staged, request.held, yardstick, quiet,
                               sums + request.done, staged);
        for (int64_t k = 0; staged && k < request.held; k++)
            memcpy(marks + spans[request.done + k].first, staged + request.staged[k].first,
                   (size_t)request.staged[k].count);
    }
    arena_release(&request.scratch);
    return status;
}

static enum status sum_products(const struct summer *summer, struct context *cx,
                                const struct sample_span *spans, int64_t count, int box,
                                double *products) {
    const struct slab_summer *self = summer->samples;
    const struct summer *slab = &self->slab->summer;
    const int64_t length = self->rows->channels * self->rows->channels;
    struct request request;
    enum status status = request_open(cx, spans, count, &request);
    double *more = arena_alloc(&request.scratch, length, sizeof *more);
    if (!more)
        status = FAIL_MEMORY(cx);
    memset(products, 0, (size_t)length * sizeof *products);
    FOR_EACH_SLAB(cx, self, &request, status) {
        status = slab->products(slab, cx, request.staged, request.held, box, more);
        for (int64_t k = 0; k < length; k++)
            products[k] += more[k];
    }
    arena_release(&request.scratch);
    return status;
}

void slab_summer_open(const struct data *rows, struct store *slab, struct slab_summer *sums) {
    *sums = (struct slab_summer){{sum_channels, sum_windows, sum_products, sums}, rows, slab};
}

/* ---- Filtering ---- */

struct filtering {
    struct store *store, *slab;
    const struct data *all, *kept;
    struct highpass filter;
    int64_t margin;
    struct kept_stretch *in_slab;
    int64_t rows_done; /* of `kept` */
};

/* The slab holds the rows of `all` from `start` on, and those up to `end` are finished. */
static enum status thin(struct filtering *work, int64_t start, int64_t end) {
    const struct data *kept = work->kept;
    while (work->rows_done < kept->samples) {
        const struct kept_stretch *stretch = data_stretch_at(kept, work->rows_done);
        int64_t row = selection_row_of(work->all, data_origin(kept, work->rows_done));
        if (row >= end)
            break;
        int64_t count = smaller(stretch->row + stretch->count - work->rows_done,
                                (end - row - 1) / kept->decimation + 1);
        TRY(work->store->ops->move(work->store, work->rows_done, work->slab,
                                   (struct row_range){row - start, count, kept->decimation}));
        work->rows_done += count;
    }
    return STATUS_OK;
}

static enum status filter_slab(struct filtering *work, int64_t first, int64_t end,
                               struct scan *recorded) {
    struct store *slab = work->slab;
    const struct kept_stretch *stretch = data_stretch_at(work->all, first);
    const struct kept_stretch *last = data_stretch_at(work->all, end - 1);
    int64_t start = larger(first - work->margin, stretch->row), count = 0;
    int64_t stop = smaller(end + work->margin, last->row + last->count);
    for (; stretch <= last; stretch++) {
        int64_t row = larger(stretch->row, start);
        work->in_slab[count++] = (struct kept_stretch){
            row - start, row, smaller(stretch->row + stretch->count, stop) - row};
    }
    struct data part;
    selection_open(work->all, work->in_slab, count, 1, &part);
    TRY(slab->ops->take(slab, &part));
    TRY(slab->ops->scan(slab, first - start, end - start, recorded));
    TRY(slab->ops->filter(slab, &work->filter, work->in_slab, count));
    return thin(work, start, end);
}

enum status slabs_filter(struct store *store, const struct data *all, int64_t first, int64_t end,
                         const struct data *kept, double cutoff, int64_t least_rows,
                         struct scan *recorded) {
    struct filtering work = {
        .store = store,
        .all = all,
        .kept = kept,
        .filter = highpass_design(cutoff, all->sample_rate),
        .margin = margin_of(all, cutoff),
        .in_slab = context_alloc(store->cx, all->stretch_count, sizeof *work.in_slab),
    };
    if (!work.in_slab)
        return FAIL_MEMORY(store->cx);
    int64_t rows = slab_rows(all, cutoff, least_rows);
    int64_t finished = rows < all->samples ? rows - 2 * work.margin : rows;
    TRY(store->ops->open_slab(store, rows, &work.slab));
    enum status status = STATUS_OK;
    for (; first < end && status == STATUS_OK; first += finished)
        status = filter_slab(&work, first, smaller(first + finished, end), recorded);
    work.slab->ops->close(work.slab);
    return status;
}
