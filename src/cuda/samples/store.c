#include "cuda/samples/store.h"

#include "base/counts.h"
#include "core/gpu.h"
#include "core/host_memory.h"
#include "cuda/runtime/memory_plan.h"
#include "cuda/samples/kernels.h"
#include "cuda/samples/store_kernels.h"

#include <limits.h>

enum { MOVED_BYTES = 16 << 20 };
enum { FILTERED_TOGETHER = 1 << 20 /* channels of tiles, unless one stretch has more */ };

static struct device_samples rows_of(const struct store *store, int64_t first, int64_t count) {
    return samples_from(((const struct gpu_store *)store)->rows.samples, first, count);
}

/* For messages, which quote a few samples. Any thread may ask. */
static cudaica_status download(void *user, int64_t first, int64_t count, void *values) {
    const struct gpu_store *gpu = user;
    struct device_samples rows = rows_of(&gpu->base, first, count);
    size_t element = real_bytes(rows.narrow), width = element * (size_t)rows.width;
    bool has_failed =
        cudaSetDevice(gpu->lane->card) ||
        cudaMemcpy2DAsync(values, width, rows.values, element * (size_t)rows.pitch, width,
                          (size_t)count, cudaMemcpyDefault, gpu->lane->stream) ||
        cudaStreamSynchronize(gpu->lane->stream);
    return has_failed ? CUDAICA_ERROR_GPU : CUDAICA_OK;
}

static void set_width(struct gpu_store *gpu, int64_t channels) {
    store_set_width(&gpu->base, channels);
    gpu->rows.samples.width = (int)channels;
}

static enum status take(struct store *self, const struct data *from) {
    struct gpu_store *gpu = (struct gpu_store *)self;
    set_width(gpu, from->channels);
    return upload_samples(gpu->upload, from, gpu->rows.samples);
}

/* Rows that overlap their new place go by way of the matrix `aside`. */
static enum status move_chunks(struct gpu_store *gpu, int64_t row, const struct store *from,
                               struct row_range rows, struct device_samples aside) {
    for (int64_t done = 0; done < rows.count; done += aside.count) {
        aside.count = smaller(aside.count, rows.count - done);
        struct device_samples source = rows_of(from, rows.first + done * rows.step, aside.count);
        source.pitch *= aside.count > 1 ? (int)rows.step : 1;
        if (aside.values) {
            CUDA_TRY(gpu->lane->cx, launch_convert(source, aside, NULL, gpu->lane->stream));
            source = aside;
        }
        CUDA_TRY(gpu->lane->cx, launch_convert(source, rows_of(&gpu->base, row + done, aside.count),
                                               NULL, gpu->lane->stream));
    }
    return STATUS_OK;
}

static enum status move(struct store *self, int64_t row, const struct store *from,
                        struct row_range rows) {
    struct gpu_store *gpu = (struct gpu_store *)self;
    set_width(gpu, from->rows.channels);
    struct device_samples aside = gpu->rows.samples;
    int64_t sample_bytes = data_sample_bytes(&self->rows);
    int64_t aside_bytes = smaller(MOVED_BYTES, (int64_t)samples_bytes(aside));
    if (from == self && !gpu->aside)
        TRY(device_alloc(gpu->lane, &gpu->aside, (size_t)aside_bytes));
    bool is_too_spaced = rows_of(from, 0, 1).pitch * rows.step > INT_MAX;
    aside.count = is_too_spaced ? 1 : aside_bytes / sample_bytes;
    aside.pitch = aside.width;
    aside.values = from == self ? gpu->aside : NULL;
    return move_chunks(gpu, row, from, rows, aside);
}

static enum status subtract_levels(struct gpu_store *gpu, const struct kept_stretch *stretches,
                                   int64_t count, const double *levels) {
    int64_t c = gpu->base.rows.channels, most = LAUNCH_VALUES / c;
    TRY(device_copy_of(gpu->lane, &levels, levels, DOUBLES(count * c)));
    for (int64_t k = 0; k < count; k++)
        for (int64_t done = 0; done < stretches[k].count; done += most) {
            struct device_samples rows = rows_of(&gpu->base, stretches[k].row + done,
                                                 smaller(most, stretches[k].count - done));
            CUDA_TRY(gpu->lane->cx, launch_convert(rows, rows, levels + k * c, gpu->lane->stream));
        }
    return lane_finish(gpu->lane);
}

static enum status subtract(struct store *self, const struct kept_stretch *stretches, int64_t count,
                            const double *levels) {
    struct gpu_store *gpu = (struct gpu_store *)self;
    struct device_block *lasting = gpu->lane->owned;
    enum status status = subtract_levels(gpu, stretches, count, levels);
    lane_free_since(gpu->lane, lasting);
    return status;
}

static enum status filter_together(struct gpu_lane *lane, struct device_filtering work) {
    size_t starts = (size_t)work.stretch_count * (size_t)work.rows.width;
    size_t states = (size_t)(work.tile_count * work.rows.width);
    TRY(device_copy_of(lane, &work.stretches, work.stretches,
                       (size_t)work.stretch_count * sizeof *work.stretches));
    TRY(device_alloc(lane, &work.starts,
                     (starts + states) * sizeof *work.starts + DOUBLES(starts)));
    work.states = work.starts + starts;
    work.levels = (double *)(work.states + states);
    CUDA_TRY(lane->cx, launch_filter(work, lane->stream));
    return lane_finish(lane);
}

static enum status filter(struct store *self, const struct highpass *highpass,
                          const struct kept_stretch *stretches, int64_t count) {
    struct gpu_store *gpu = (struct gpu_store *)self;
    struct tiled_stretch *tiled = context_alloc(self->cx, count, sizeof *tiled);
    if (!tiled)
        return FAIL_MEMORY(self->cx);
    for (int64_t k = 0; k < count;) {
        struct device_filtering work = {gpu->rows.samples, *highpass, .stretches = tiled + k};
        int64_t values = 0;
        for (; k < count && work.tile_count * work.rows.width < FILTERED_TOGETHER &&
               values < LAUNCH_VALUES;
             k++) {
            tiled[k] =
                (struct tiled_stretch){stretches[k].row, stretches[k].count, work.tile_count};
            work.tile_count += divide_up(stretches[k].count, FILTER_TILE);
            work.stretch_count++;
            values += smaller(stretches[k].count, highpass->settling) * work.rows.width;
        }
        struct device_block *lasting = gpu->lane->owned;
        enum status status = filter_together(gpu->lane, work);
        lane_free_since(gpu->lane, lasting);
        TRY(status);
    }
    return context_check_stop(self->cx);
}

static void close_store(struct store *self) {
    struct gpu_store *gpu = (struct gpu_store *)self;
    (void)cudaSetDevice(gpu->lane->card);
    if (gpu->home.samples.count == 0) {
        lane_free_since(gpu->lane, gpu->others);
        return;
    }
    upload_stop(gpu->upload);
    lane_close(gpu->lane);
}

/* Rows that do not lie in the sphered samples' place. */
static enum status place_rows_apart(struct gpu_store *gpu) {
    const struct data *shape = &gpu->base.rows;
    struct device_samples *rows = &gpu->rows.samples;
    *rows =
        (struct device_samples){NULL, shape->samples, (int)shape->channels, (int)shape->channels,
                                .narrow = shape->element_bytes == sizeof(float)};
    gpu->rows.streams = (int64_t)samples_bytes(*rows) > gpu->spare_bytes;
    if (gpu->rows.streams)
        return pinned_alloc(gpu->lane, &rows->values, samples_bytes(*rows));
    gpu->spare_bytes -= (int64_t)samples_bytes(*rows);
    return device_alloc(gpu->lane, &rows->values, samples_bytes(*rows));
}

static void describe_store(struct context *cx, const struct data *shape, int64_t rows,
                           struct gpu_store *gpu);

static enum status open_slab(struct store *self, int64_t rows, struct store **slab) {
    const struct gpu_store *gpu = (struct gpu_store *)self;
    struct gpu_store *part = context_alloc(self->cx, 1, sizeof *part);
    if (!part)
        return FAIL_MEMORY(self->cx);
    *part = (struct gpu_store){.lane = gpu->lane,
                               .upload = gpu->upload,
                               .others = gpu->lane->owned,
                               .spare_bytes = gpu->spare_bytes};
    describe_store(self->cx, &self->rows, rows, part);
    *slab = &part->base;
    return place_rows_apart(part);
}

static const struct store_ops store_ops = {
    .take = take,
    .move = move,
    .scan = gpu_scan,
    .subtract = subtract,
    .filter = filter,
    .open_slab = open_slab,
    .close = close_store,
};

static void describe_store(struct context *cx, const struct data *shape, int64_t rows,
                           struct gpu_store *gpu) {
    gpu->base = (struct store){&store_ops,
                               cx,
                               {shape->channels, rows, shape->element_bytes, .channel_stride = 1,
                                .sample_stride = shape->channels, .reader = {download, gpu}},
                               gpu_summer(gpu)};
}

struct gpu_store *gpu_store_of(const struct data *data) {
    return data->store && data->store->ops == &store_ops ? (struct gpu_store *)data->store : NULL;
}

/* Streamed samples lie in pinned host memory, which the same kernels read across the bus. */
static enum status place_home(struct gpu_store *gpu, const struct options *options,
                              const struct data *shape, struct memory_plan plan) {
    struct context *cx = gpu->base.cx;
    bool narrow = options->precision == PRECISION_MIXED;
    struct device_samples *home = &gpu->home.samples;
    *home = (struct device_samples){NULL, shape->samples, (int)shape->channels,
                                    whole_vectors(shape->channels, narrow), .narrow = narrow};
    gpu->home.streams = plan.streams;
    if (!plan.streams)
        return device_alloc(gpu->lane, &home->values, samples_bytes(*home));
    context_log(cx, "The samples take %.0f MB, more than %s, so they are streamed from the host",
                (double)samples_bytes(*home) / 1e6,
                options->maxmemory ? "maxmemory leaves" : "the GPU has free");
    if (options->maxmemory && plan.sample_bytes > options->maxmemory)
        context_note(cx,
                     "maxmemory is below the %.1f MB of sample buffers that this job needs even "
                     "when streaming; it uses those",
                     (double)plan.sample_bytes / 1e6);
    TRY(check_host_memory(cx, options, shape, SAMPLES_STREAMED));
    if (pinned_alloc(gpu->lane, &home->values, samples_bytes(*home)) == STATUS_OK)
        return STATUS_OK;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : gpu_explain_no_streaming(cx, options);
}

static enum status place_samples(struct gpu_store *gpu, const struct options *options,
                                 const struct data *shape, int64_t free_bytes) {
    struct memory_plan plan = plan_memory(options, shape, free_bytes);
    /* Half, since other jobs may be counting on the card. */
    gpu->spare_bytes = (free_bytes - plan.total_bytes) / 2;
    if (options->maxmemory)
        gpu->spare_bytes = smaller(gpu->spare_bytes, options->maxmemory - plan.sample_bytes);
    TRY(place_home(gpu, options, shape, plan));
    size_t sphered_bytes = real_bytes(gpu->home.samples.narrow);
    if (shape->element_bytes > sphered_bytes)
        return place_rows_apart(gpu);
    gpu->rows = gpu->home;
    gpu->rows.samples.narrow = shape->element_bytes == sizeof(float);
    gpu->rows.samples.pitch *= (int)(sphered_bytes / shape->element_bytes);
    return STATUS_OK;
}

enum status gpu_store_open(struct context *cx, const struct gpu_facts *facts, int card,
                           const struct options *options, const struct data *shape,
                           struct store **store) {
    struct gpu_store *gpu = context_alloc(cx, 1, sizeof *gpu);
    struct gpu_lane *lane = context_alloc(cx, 1, sizeof *lane);
    struct upload *upload = context_alloc(cx, 1, sizeof *upload);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    *lane = (struct gpu_lane){cx, .card = card};
    *gpu = (struct gpu_store){.home.samples.count = shape->samples, .lane = lane, .upload = upload};
    describe_store(cx, shape, shape->samples, gpu);
    enum status status = lane_open(lane, card);
    if (status == STATUS_OK)
        status = place_samples(gpu, options, shape, facts->cards[card].free_bytes);
    if (status == STATUS_OK)
        status = upload_start(lane, data_recording(shape), upload);
    if (status == STATUS_OK)
        *store = &gpu->base;
    else
        close_store(&gpu->base);
    return status;
}
