/* The store of the CPU back end. */
#include "core/store.h"

#include "base/counts.h"
#include "base/parallel.h"

#include <string.h>

enum { STRIP_CHANNELS = 32 /* that one task filters */ };

struct cpu_store {
    struct store base;
    struct arena memory; /* of its own, to be freed before the training */
    char *values;
};

static void *row_at(const struct store *store, int64_t row) {
    return ((const struct cpu_store *)store)->values + row * data_sample_bytes(&store->rows);
}

/* Work on all the rows, in pieces. */
struct sweep {
    struct store *store;
    struct data of; /* what is taken, or the stretches from which levels are subtracted */
    const double *levels;
    _Atomic enum status status;
};

static void for_each_piece(struct sweep *work, parallel_task *task) {
    int64_t pieces = (work->of.samples - 1) / data_piece_samples(&work->of) + 1;
    parallel_for(parallel_share(work->store->cx), pieces, task, work);
}

static void take_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    struct sweep *work = shared;
    int64_t length = data_piece_samples(&work->of), first = piece * length;
    if (work->status != STATUS_OK || context_must_stop(work->store->cx))
        return;
    enum status status = data_read(&work->of, first, smaller(length, work->of.samples - first),
                                   row_at(work->store, first));
    if (status != STATUS_OK)
        work->status = status;
}

static enum status take(struct store *self, const struct data *from) {
    struct sweep work = {self, .of = *from};
    store_set_width(self, from->channels);
    for_each_piece(&work, take_piece);
    return data_check_reading(self->cx, work.status);
}

static enum status move(struct store *self, int64_t row, const struct store *from,
                        struct row_range rows) {
    int64_t together = rows.step == 1 ? rows.count : 1;
    store_set_width(self, from->rows.channels);
    for (int64_t done = 0; done < rows.count; done += together)
        memmove(row_at(self, row + done), row_at(from, rows.first + done * rows.step),
                (size_t)(together * data_sample_bytes(&self->rows)));
    return STATUS_OK;
}

static enum status scan(const struct store *self, int64_t first, int64_t end, struct scan *scan) {
    return scan_on_host(self->cx, &self->rows, first, end, scan);
}

static void subtract_from_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const struct sweep *work = shared;
    const struct data *of = &work->of;
    int64_t length = data_piece_samples(of), c = of->channels;
    for (int64_t row = piece * length; row < smaller((piece + 1) * length, of->samples); row++) {
        const double *levels = work->levels + (data_stretch_at(of, row) - of->stretches) * c;
        float *floats = row_at(work->store, row);
        double *doubles = row_at(work->store, row);
        for (int64_t i = 0; i < c; i++)
            if (of->element_bytes == sizeof(float))
                floats[i] = (float)(floats[i] - levels[i]);
            else
                doubles[i] -= levels[i];
    }
}

static enum status subtract(struct store *self, const struct kept_stretch *stretches, int64_t count,
                            const double *levels) {
    struct sweep work = {self, self->rows, .levels = levels};
    work.of.samples = stretches[count - 1].row + stretches[count - 1].count;
    work.of.stretches = stretches;
    work.of.stretch_count = count;
    for_each_piece(&work, subtract_from_piece);
    return STATUS_OK;
}

struct filtering {
    const struct store *store;
    const struct highpass *filter;
    const struct kept_stretch *stretches;
    int64_t strips;
    _Atomic bool lacked_memory;
};

static void filter_strip(void *shared, int64_t task, int worker) {
    (void)worker;
    struct filtering *work = shared;
    const struct kept_stretch *stretch = work->stretches + task / work->strips;
    int64_t channels = work->store->rows.channels, first = task % work->strips * STRIP_CHANNELS;
    int64_t width = smaller(STRIP_CHANNELS, channels - first), count = stretch->count;
    void *rows = row_at(work->store, stretch->row);
    if (context_must_stop(work->store->cx))
        return;
    if (!(work->store->rows.element_bytes == sizeof(float)
              ? highpass_floats(work->filter, (float *)rows + first, count, width, channels)
              : highpass_doubles(work->filter, (double *)rows + first, count, width, channels)))
        work->lacked_memory = true;
}

static enum status filter(struct store *self, const struct highpass *highpass,
                          const struct kept_stretch *stretches, int64_t count) {
    struct filtering work = {self, highpass, stretches,
                             .strips = (self->rows.channels - 1) / STRIP_CHANNELS + 1};
    parallel_for(parallel_share(self->cx), count * work.strips, filter_strip, &work);
    return work.lacked_memory ? FAIL_MEMORY(self->cx) : context_check_stop(self->cx);
}

static enum status open_slab(struct store *self, int64_t rows, struct store **slab) {
    struct data shape = self->rows;
    shape.samples = rows;
    return cpu_store_open(self->cx, &shape, slab);
}

static void close_store(struct store *self) {
    arena_release(&((struct cpu_store *)self)->memory);
}

static const struct store_ops store_ops = {
    .take = take,
    .move = move,
    .scan = scan,
    .subtract = subtract,
    .filter = filter,
    .open_slab = open_slab,
    .close = close_store,
};

enum status cpu_store_open(struct context *cx, const struct data *shape, struct store **store) {
    struct cpu_store *cpu = context_alloc(cx, 1, sizeof *cpu);
    if (cpu)
        cpu->values =
            arena_alloc(&cpu->memory, shape->samples * shape->channels, shape->element_bytes);
    if (!cpu || !cpu->values)
        return FAIL_MEMORY(cx);
    cpu->base = (struct store){&store_ops,
                               cx,
                               {shape->channels, shape->samples, shape->element_bytes, cpu->values,
                                .channel_stride = 1, .sample_stride = shape->channels},
                               host_summer(&cpu->base.rows)};
    *store = &cpu->base;
    return STATUS_OK;
}

void cpu_store_leave_to_context(struct store *store) {
    arena_adopt(&store->cx->arena, &((struct cpu_store *)store)->memory);
}
