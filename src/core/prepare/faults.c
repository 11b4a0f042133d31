/* What `reject auto` leaves out. The screening finds it, and here it becomes gaps. */
#include "core/prepare/steps.h"

#include "base/counts.h"
#include "core/dataset.h"
#include "core/screening.h"

/* A fault's onset and end are fainter than its middle, so its gap reaches this much farther. */
#define MARGIN_SECONDS 0.05
enum { MARGIN_SAMPLES = 12 /* where the rate is unknown */, PROBED_PAIRS = 256 };

struct fault {
    cudaica_reason reason;
    unsigned mask;
    int64_t shortest; /* fewer marked samples in a row may be chance */
    bool has_margin;
};

/* The marked rows from `*first` on, up to the next that is not marked. Returns their end. */
static int64_t next_marked(const struct data *copy, const uint8_t *marks, unsigned mask,
                           int64_t *first) {
    while (*first < copy->samples && !(marks[*first] & mask))
        ++*first;
    int64_t end = *first;
    while (end < copy->samples && marks[end] & mask)
        end++;
    return end;
}

static enum status add_fault(struct context *cx, struct gaps *gaps, const struct data *copy,
                             const uint8_t *marks, struct fault fault) {
    int64_t count = 0, margin = 0, reached = 0;
    if (fault.has_margin)
        margin = copy->sample_rate > 0
                     ? (int64_t)fmin(MARGIN_SECONDS * copy->sample_rate, (double)copy->samples)
                     : MARGIN_SAMPLES;
    for (int64_t row = 0; row < copy->samples; row++)
        count += marks[row] & fault.mask && (row == 0 || !(marks[row - 1] & fault.mask));
    struct gap *found = context_alloc(cx, count + gaps->count, sizeof *found);
    if (!found)
        return FAIL_MEMORY(cx);
    count = 0;
    for (int64_t first = 0, end; (end = next_marked(copy, marks, fault.mask, &first)) > first;
         first = end) {
        if (end - first < fault.shortest)
            continue;
        /* It is cut where it meets an earlier gap, which so keeps its reason. */
        int64_t from = first, to = end;
        while (from > larger(first - margin, 0) &&
               copy->origins[from - 1] == copy->origins[from] - 1)
            from--;
        while (to < smaller(end + margin, copy->samples) &&
               copy->origins[to] == copy->origins[to - 1] + 1)
            to++;
        /* The few samples between two faults are too short a stretch to filter. */
        if (count > 0 && from - reached <= 2 * margin)
            from = reached;
        reached = to;
        for (int64_t row = from; row < to; row++) {
            if (row == from || copy->origins[row] != copy->origins[row - 1] + 1)
                found[count++] = (struct gap){copy->origins[row], .reason = fault.reason};
            found[count - 1].end = copy->origins[row] + 1;
        }
    }
    return gaps_add(cx, gaps, found, count);
}

static bool marks_most(const struct data *copy, const uint8_t *marks, unsigned mask) {
    int64_t marked = 0;
    for (int64_t row = 0; row < copy->samples; row++)
        marked += (marks[row] & mask) != 0;
    return marked > copy->samples / 2;
}

/* If most samples hold one, the fault is a channel's, and is left to be refused. */
enum status gaps_add_not_finite(struct context *cx, struct gaps *gaps, const struct data *copy) {
    uint8_t *marks = context_alloc(cx, copy->samples, 1);
    double *sample = context_doubles(cx, copy->channels);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t row = 0; row < copy->samples; row++) {
        fetch_sample(copy, row, sample);
        for (int64_t i = 0; i < copy->channels; i++)
            marks[row] |= !isfinite(sample[i]);
    }
    return marks_most(copy, marks, 1)
               ? STATUS_OK
               : add_fault(cx, gaps, copy, marks, (struct fault){CUDAICA_DROPOUT, 1, 1, false});
}

/* A channel that mostly repeats itself, such as a trigger, is like that by design. It is made to
 * look flat, so that the search passes over it. */
static enum status list_live_channels(struct screening *screening) {
    struct context *cx = screening->cx;
    const struct data *copy = screening->data;
    struct channel_statistics *channels = &screening->rest;
    struct principal_axes *live = &screening->rest_rank.correlation;
    int64_t count = copy->channels, *repeats = context_alloc(cx, count, sizeof *repeats), pairs = 0;
    double *pair = context_doubles(cx, 2 * count);
    channels->most = arena_copy(&cx->arena, channels->most, count, sizeof(double));
    channels->deviation = context_doubles(cx, count);
    live->channel = context_alloc(cx, count, sizeof *live->channel);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < PROBED_PAIRS; k++) {
        int64_t row = (copy->samples - 1) * k / PROBED_PAIRS;
        fetch_sample(copy, row, pair);
        fetch_sample(copy, row + 1, pair + count);
        if (memcmp(pair, pair + count, (size_t)count * sizeof *pair) == 0)
            continue; /* a dropout says nothing of one channel */
        pairs++;
        for (int64_t i = 0; i < count; i++)
            repeats[i] += pair[i] == pair[count + i];
    }
    for (int64_t i = 0; i < count; i++) {
        if (repeats[i] > pairs / 2)
            channels->most[i] = channels->least[i];
        channels->deviation[i] = channels->most[i] - channels->least[i];
        if (!channel_is_flat(channels, i))
            live->channel[live->count++] = i;
    }
    return STATUS_OK;
}

enum status gaps_add_lost(struct context *cx, struct gaps *gaps, const struct data *copy,
                          const struct channel_statistics *extremes) {
    struct screening screening = {cx, copy, context_alloc(cx, copy->samples, 1), .rest = *extremes};
    TRY(list_live_channels(&screening));
    if (screening.rest_rank.correlation.count == 0)
        return STATUS_OK;
    TRY(mark_lost_and_clipped(&screening));
    int64_t on_all = (STUCK_SAMPLES - 1) / screening.rest_rank.correlation.count + 1;
    const struct fault faults[] = {{CUDAICA_DROPOUT, MARK_UNIFORM, on_all, false},
                                   {CUDAICA_DROPOUT, MARK_HELD, on_all + 1, false},
                                   {CUDAICA_CLIPPING, MARK_CLIPPED, 1, true},
                                   {CUDAICA_DROPOUT, MARK_STUCK, NOTED_STUCK_SAMPLES, false}};
    for (const struct fault *fault = faults; fault < faults + sizeof faults / sizeof *faults;
         fault++)
        if (fault->mask == MARK_UNIFORM || !marks_most(copy, screening.marks, fault->mask))
            TRY(add_fault(cx, gaps, copy, screening.marks, *fault));
    return STATUS_OK;
}

static enum status mark_bursts(struct context *cx, const struct data *copy, uint8_t **marks) {
    struct channel_statistics channels;
    struct rank rank;
    struct dataset *host;
    struct screening screening;
    TRY(channels_scan(cx, copy, &channels));
    TRY(cpu_dataset_open(cx, &(struct options){.precision = PRECISION_MIXED}, copy, &host));
    enum status status = host->ops->load(host, copy, channels.mean);
    if (status == STATUS_OK)
        status = host->ops->scatter(host, channels.covariance);
    host->ops->close(host);
    TRY(status);
    TRY(channels_finish(cx, copy, &channels));
    TRY(rank_find(cx, &channels, &rank));
    TRY(screening_begin(cx, copy, &channels, &rank, &screening));
    *marks = screening.marks;
    return mark_all_bursts(&screening);
}

/* The search has a context of its own, so that its memory is freed before the training. */
enum status gaps_add_bursts(struct context *cx, struct gaps *gaps, const struct data *copy) {
    struct context search = {.stop = cx->stop, .workers = cx->workers};
    uint8_t *marks = NULL;
    enum status status = mark_bursts(&search, copy, &marks);
    if (status == STATUS_OK)
        status =
            add_fault(cx, gaps, copy, marks, (struct fault){CUDAICA_BURST, MARK_DOMINANT, 1, true});
    else
        context_set_failure(cx, "%s", search.messages.failure);
    context_release(&search);
    return status;
}
