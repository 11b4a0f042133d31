/* The screening's sums over a store's rows. Spans go to the device in batches, which bound both its
 * scratch memory and the length of a launch. */
#include "cuda/samples/store.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "cuda/samples/kernels.h"
#include "cuda/samples/store_kernels.h"

#include <string.h>

enum { SCRATCH_BYTES = 16 << 20, BATCH_SPANS = 1 << 16 };

/* One request, and the batch of it that is in hand. */
struct request {
    const struct gpu_store *store;
    const struct sample_span *spans;
    int64_t count;
    int64_t span_bytes, unit_bytes; /* of scratch, for each span and for each of its units */
    int unit_samples;
    enum status (*begin)(struct request *request); /* these two may be null */
    enum status (*end)(struct request *request);
    enum status (*run)(struct request *request);
    void *sums;

    int64_t done, units;
    struct device_spans batch;
    int64_t *places, *device_places; /* the units before each span of the batch */
    char *scratch;
    struct arena host;
};

static enum status next_batch(struct request *request, int64_t room) {
    struct gpu_lane *lane = request->store->lane;
    const struct sample_span *spans = request->spans + request->done;
    int64_t most = smaller(BATCH_SPANS, request->count - request->done), values = 0;
    int count = 0;
    for (request->units = 0; count < most && values < LAUNCH_VALUES; count++) {
        int64_t units = request->units + spans[count].count / request->unit_samples;
        if ((count + 1) * request->span_bytes + units * request->unit_bytes > room)
            break;
        request->places[count] = request->units;
        request->units = units;
        values += (int64_t)spans[count].count * request->batch.rows.width;
    }
    request->batch.count = count;
    TRY(lane_copy(lane, (void *)request->batch.spans, spans, (size_t)count * sizeof *spans));
    return lane_copy(lane, request->device_places, request->places,
                     (size_t)count * sizeof(int64_t));
}

static enum status run_batches(struct request *request) {
    struct gpu_lane *lane = request->store->lane;
    size_t most = (size_t)smaller(BATCH_SPANS, request->count + 1);
    int64_t all = 1, largest = 0;
    for (int64_t k = 0; k < request->count; k++) {
        int64_t bytes = request->span_bytes +
                        request->spans[k].count / request->unit_samples * request->unit_bytes;
        all += bytes;
        largest = larger(largest, bytes);
    }
    int64_t room = larger(largest, smaller(all, SCRATCH_BYTES));
    request->batch.rows = request->store->rows.samples;
    request->places = arena_alloc(&request->host, (int64_t)most, sizeof *request->places);
    if (!request->places)
        return FAIL_MEMORY(lane->cx);
    TRY(device_alloc(lane, &request->batch.spans, most * sizeof *request->spans));
    TRY(device_alloc(lane, &request->device_places, most * sizeof *request->places));
    TRY(device_alloc(lane, &request->scratch, (size_t)room));
    if (request->begin)
        TRY(request->begin(request));
    for (; request->done < request->count; request->done += request->batch.count) {
        TRY(next_batch(request, room));
        TRY(request->run(request));
    }
    if (request->end)
        TRY(request->end(request));
    return lane_finish(lane);
}

static enum status run_request(struct context *cx, struct request *request) {
    struct gpu_lane *lane = request->store->lane;
    struct device_block *lasting = lane->owned;
    enum status status = run_batches(request);
    lane_free_since(lane, lasting);
    arena_release(&request->host);
    TRY(context_pass_on(cx, lane->cx, status));
    return context_check_stop(cx);
}

/* ---- Channels ---- */

struct channels_request {
    struct request base;
    unsigned long long *device_bits;
    uint64_t bits;
};

static enum status begin_channels(struct request *request) {
    return device_alloc(request->store->lane, &((struct channels_request *)request)->device_bits,
                        sizeof(uint64_t));
}

static enum status run_channels(struct request *request) {
    struct gpu_lane *lane = request->store->lane;
    CUDA_TRY(lane->cx,
             launch_channel_sums(request->batch, (struct channel_sums *)request->scratch,
                                 ((struct channels_request *)request)->device_bits, lane->stream));
    return lane_copy(lane, (char *)request->sums + request->done * request->span_bytes,
                     request->scratch, (size_t)(request->batch.count * request->span_bytes));
}

static enum status end_channels(struct request *request) {
    struct channels_request *own = (struct channels_request *)request;
    return lane_copy(request->store->lane, &own->bits, own->device_bits, sizeof own->bits);
}

static struct channels_request ask_for_channels(const struct gpu_store *store,
                                                const struct sample_span *spans, int64_t count,
                                                struct channel_sums *sums) {
    return (struct channels_request){
        .base = {store, spans, count, store->base.rows.channels * (int64_t)sizeof *sums,
                 .unit_samples = 1, .begin = begin_channels, .end = end_channels,
                 .run = run_channels, .sums = sums}};
}

static enum status sum_channels(const struct summer *summer, struct context *cx,
                                const struct sample_span *spans, int64_t count,
                                struct channel_sums *sums) {
    struct channels_request request = ask_for_channels(summer->samples, spans, count, sums);
    return run_request(cx, &request.base);
}

static void add_spans(const struct channels_request *request, struct scan *part,
                      struct scan *scan) {
    const struct channel_sums *sums = request->base.sums;
    part->bits = request->bits;
    for (int64_t k = 0; k < request->base.count; k++) {
        part->samples = request->base.spans[k].count;
        for (int64_t i = 0; i < scan->channels; i++, sums++) {
            part->least[i] = sums->least;
            part->most[i] = sums->most;
            part->mean[i] = sums->mean;
            part->has_non_finite |= sums->not_finite > 0;
        }
        scan_add(scan, part);
    }
}

enum status gpu_scan(const struct store *self, int64_t first, int64_t end, struct scan *scan) {
    enum { USUAL_SPANS = 256, SHORTEST_SPAN = 256 };
    const int64_t length =
        smaller(LONGEST_SPAN, larger(SHORTEST_SPAN, divide_up(end - first, USUAL_SPANS)));
    const int64_t count = divide_up(end - first, length);
    struct context scratch = {0};
    struct scan part;
    struct sample_span *spans = context_alloc(&scratch, count, sizeof *spans);
    struct channel_sums *sums = context_alloc(&scratch, count * scan->channels, sizeof *sums);
    enum status status =
        scan_open(&scratch, scan->channels, &part) == STATUS_OK ? STATUS_OK : FAIL_MEMORY(self->cx);
    for (int64_t k = 0; status == STATUS_OK && k < count; k++)
        spans[k] = (struct sample_span){
            first + k * length, .count = (int32_t)smaller(length, end - first - k * length)};
    struct channels_request request =
        ask_for_channels((const struct gpu_store *)self, spans, count, sums);
    if (status == STATUS_OK)
        status = run_request(self->cx, &request.base);
    if (status == STATUS_OK)
        add_spans(&request, &part, scan);
    context_release(&scratch);
    return status;
}

/* ---- Windows ---- */

struct windows_request {
    struct request base;
    struct yardstick yardstick;
    float quiet;
    uint8_t *marks, *packed_marks;
};

static enum status begin_windows(struct request *request) {
    struct windows_request *own = (struct windows_request *)request;
    struct gpu_lane *lane = request->store->lane;
    struct yardstick *y = &own->yardstick;
    size_t c = (size_t)request->batch.rows.width;
    own->packed_marks =
        arena_alloc(&request->host, smaller(request->count, BATCH_SPANS), LONGEST_WINDOW);
    if (!own->packed_marks)
        return FAIL_MEMORY(lane->cx);
    TRY(device_copy_of(lane, &y->scale, y->scale, DOUBLES(c)));
    TRY(device_copy_of(lane, &y->least, y->least, DOUBLES(c)));
    TRY(device_copy_of(lane, &y->most, y->most, DOUBLES(c)));
    return device_copy_of(lane, &y->probes, y->probes, c * PROBES * sizeof *y->probes);
}

static enum status run_windows(struct request *request) {
    const struct windows_request *own = (struct windows_request *)request;
    const struct sample_span *spans = request->spans + request->done;
    struct gpu_lane *lane = request->store->lane;
    struct window_sums *sums = (struct window_sums *)request->scratch;
    int count = request->batch.count;
    uint8_t *marks = (uint8_t *)(sums + count);
    CUDA_TRY(lane->cx, launch_window_sums(request->batch, own->yardstick, own->quiet, sums,
                                          request->device_places, marks, lane->stream));
    TRY(lane_copy(lane, (struct window_sums *)request->sums + request->done, sums,
                  (size_t)count * sizeof *sums));
    if (!own->marks)
        return STATUS_OK;
    TRY(lane_copy(lane, own->packed_marks, marks, (size_t)request->units));
    TRY(lane_finish(lane));
    for (int k = 0; k < count; k++)
        memcpy(own->marks + spans[k].first, own->packed_marks + request->places[k],
               (size_t)spans[k].count);
    return STATUS_OK;
}

static enum status sum_windows(const struct summer *summer, struct context *cx,
                               const struct sample_span *spans, int64_t count,
                               const struct yardstick *yardstick, float quiet,
                               struct window_sums *sums, uint8_t *marks) {
    struct windows_request request = {{summer->samples, spans, count, sizeof *sums, sizeof *marks,
                                       1, begin_windows, .run = run_windows, .sums = sums},
                                      *yardstick,
                                      .quiet = quiet};
    request.marks = marks;
    return run_request(cx, &request.base);
}

/* ---- Products ---- */

struct products_request {
    struct request base;
    double *parts;
};

static enum status begin_products(struct request *request) {
    int64_t c = request->batch.rows.width;
    return device_alloc(request->store->lane, &((struct products_request *)request)->parts,
                        DOUBLES(scatter_parts((int)c) * c * c));
}

static enum status run_products(struct request *request) {
    struct gpu_lane *lane = request->store->lane;
    int c = request->batch.rows.width;
    struct sample_chunk boxes = {{request->scratch, request->units, c, c, .narrow = false}, NULL};
    CUDA_TRY(lane->cx, launch_box_means(request->batch, request->unit_samples,
                                        request->device_places, boxes.stored.values, lane->stream));
    if (request->units > 0)
        CUDA_TRY(lane->cx,
                 launch_add_scatter(boxes, scatter_parts(c),
                                    ((struct products_request *)request)->parts, lane->stream));
    return STATUS_OK;
}

static enum status end_products(struct request *request) {
    struct gpu_lane *lane = request->store->lane;
    int64_t c = request->batch.rows.width;
    double *parts = ((struct products_request *)request)->parts;
    CUDA_TRY(lane->cx,
             launch_add_parts(parts, false, scatter_parts((int)c), c * c, parts, lane->stream));
    return lane_copy(lane, request->sums, parts, DOUBLES(c * c));
}

static enum status sum_products(const struct summer *summer, struct context *cx,
                                const struct sample_span *spans, int64_t count, int box,
                                double *products) {
    const struct gpu_store *store = summer->samples;
    int64_t c = store->base.rows.channels;
    struct products_request request = {.base = {store, spans, count, 0, (int64_t)DOUBLES(c), box,
                                                begin_products, end_products, run_products,
                                                .sums = products}};
    TRY(run_request(cx, &request.base));
    linalg_mirror_upper(products, c);
    return STATUS_OK;
}

struct summer gpu_summer(const struct gpu_store *store) {
    return (struct summer){sum_channels, sum_windows, sum_products, store};
}
