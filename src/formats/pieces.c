#include "formats/pieces.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "formats/eeglab/eeglab_set.h"
#include "formats/joined.h"
#include "formats/raw_file.h"
#include "formats/unpacking.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 20 };

struct run {
    struct unpacking unpacking;
    const char *path;
    int64_t first, end; /* within the whole */
    bool is_open;
};

struct pieces {
    struct run *runs;
    int64_t run_count, sample_bytes;
    _Atomic int failure;
    const char *failed_path;
};

static const struct recording *run_of(const struct recording *recording, int64_t run) {
    return recording->input.joined ? &recording->input.joined[run].recording : recording;
}

/* Floats too are packed numbers: in a record for each sample, or in one for all. */
static struct packing packing_of_floats(const struct recording *run) {
    int64_t length = run->input.layout == LAYOUT_BY_CHANNEL ? run->samples : 1;
    return (struct packing){run->element_bytes == sizeof(double) ? PACKED_FLOAT64 : PACKED_FLOAT32,
                            .start = run->input.samples_offset,
                            .record_bytes =
                                length * run->input.channels * (int64_t)run->element_bytes,
                            .record_samples = length};
}

static void choose_channels(const struct recording *whole, int64_t index, struct run *run) {
    const struct recording *own = run_of(whole, index);
    struct unpacking *unpacking = &run->unpacking;
    int64_t channel_bytes = unpacking->packing.record_samples * (int64_t)own->element_bytes;
    for (int64_t i = 0; i < whole->channels; i++) {
        int64_t channel = recording_channel_number(whole, i) - 1;
        if (whole->input.joined)
            channel = whole->input.joined[index].channels[channel];
        /* A bias of -0 leaves every float as it is, even a negative zero. */
        unpacking->packing.channels[i] =
            channel < 0          ? (struct packed_channel){.offset = ABSENT_CHANNEL}
            : own->input.packing ? own->input.packing->channels[channel]
                                 : (struct packed_channel){channel * channel_bytes, 1, -0.0};
    }
}

static enum status open_run(struct context *cx, const struct recording *whole, int64_t index,
                            struct run *run) {
    const struct recording *own = run_of(whole, index);
    struct unpacking *unpacking = &run->unpacking;
    *run = (struct run){{own->input.packing ? *own->input.packing : packing_of_floats(own),
                         whole->channels, whole->element_bytes,
                         .keeps_doubles = own->element_bytes == sizeof(double)},
                        .path = own->input.samples_file,
                        .first = whole->input.run_starts[index],
                        .end = whole->input.run_starts[index] + own->samples};
    unpacking->packing.channels = context_alloc(cx, whole->channels, sizeof(struct packed_channel));
    if (!unpacking->packing.channels)
        return FAIL_MEMORY(cx);
    choose_channels(whole, index, run);
    TRY(unpacking_prepare(cx, unpacking));
    if (recording_is_read_whole(own))
        return set_read_samples(cx, own, &unpacking->memory);
    TRY(raw_file_open(cx, "DataFile", run->path, &unpacking->descriptor));
    run->is_open = true;
    return STATUS_OK;
}

enum status pieces_open_runs(struct context *cx, const struct recording *recording, int64_t first,
                             int64_t count, struct pieces **pieces) {
    struct run *runs = context_alloc(cx, count, sizeof *runs);
    *pieces = runs ? context_alloc(cx, 1, sizeof **pieces) : NULL;
    if (!*pieces)
        return FAIL_MEMORY(cx);
    **pieces = (struct pieces){
        runs, count, .sample_bytes = recording->channels * (int64_t)recording->element_bytes};
    for (int64_t r = 0; r < count; r++) {
        TRY(context_check_stop(cx));
        TRY(open_run(cx, recording, first + r, &runs[r]));
    }
    return STATUS_OK;
}

enum status pieces_open(struct context *cx, const struct recording *recording,
                        struct pieces **pieces) {
    return pieces_open_runs(cx, recording, 0, recording->input.runs, pieces);
}

void pieces_close(struct pieces *pieces) {
    for (int64_t r = 0; pieces && r < pieces->run_count; r++) {
        struct run *run = &pieces->runs[r];
        if (run->is_open)
            os_close(run->unpacking.descriptor);
        free(run->unpacking.memory);
        *run = (struct run){0};
    }
}

int64_t pieces_held_bytes(const struct recording *recording) {
    int64_t bytes = 0;
    for (int64_t r = 0; r < recording->input.runs; r++) {
        const struct recording *run = run_of(recording, r);
        if (recording_is_read_whole(run))
            bytes += run->input.channels * run->samples * (int64_t)run->element_bytes;
    }
    return bytes;
}

int64_t pieces_length(const struct pieces *pieces) {
    const struct packing *packing = &pieces->runs->unpacking.packing;
    int64_t length = larger(1, PIECE_BYTES / pieces->sample_bytes);
    if (packing->record_bytes > LONGEST_RECORD_BYTES)
        return larger(length, 1024);
    return larger(1, length / packing->record_samples) * packing->record_samples;
}

static bool note_outcome(struct pieces *pieces, const struct run *run, int failure) {
    int none = 0;
    if (failure && atomic_compare_exchange_strong(&pieces->failure, &none, failure))
        pieces->failed_path = run->path;
    return !failure;
}

bool pieces_read(struct pieces *pieces, int64_t first, int64_t count, void *values) {
    for (const struct run *run = pieces->runs; run < pieces->runs + pieces->run_count; run++) {
        int64_t from = larger(first, run->first), end = smaller(first + count, run->end);
        if (from < end &&
            !note_outcome(pieces, run,
                          unpack_samples(&run->unpacking, from - run->first, end - from,
                                         (char *)values + (from - first) * pieces->sample_bytes)))
            return false;
    }
    return true;
}

enum status pieces_check(struct context *cx, const struct pieces *pieces) {
    if (pieces->failure == ENOMEM)
        return FAIL_MEMORY(cx);
    return raw_file_check_reading(cx, "DataFile", pieces->failed_path, pieces->failure);
}

struct sweep {
    const struct context *cx;
    struct pieces *pieces;
    int64_t first, end, length;
    char *buffers; /* one per worker */
    piece_visitor *visit;
    void *shared;
};

static void visit_piece(void *shared, int64_t index, int worker) {
    struct sweep *sweep = shared;
    struct piece piece = {.first = sweep->first + index * sweep->length,
                          .values = sweep->buffers +
                                    worker * sweep->length * sweep->pieces->sample_bytes};
    piece.count = smaller(sweep->length, sweep->end - piece.first);
    if (!sweep->pieces->failure && !context_must_stop(sweep->cx) &&
        pieces_read(sweep->pieces, piece.first, piece.count, piece.values))
        sweep->visit(sweep->shared, piece, worker);
}

enum status pieces_sweep(struct context *cx, struct pieces *pieces, int64_t first, int64_t count,
                         piece_visitor *visit, void *shared) {
    int64_t length = pieces_length(pieces), tasks = (count + length - 1) / length;
    int workers = (int)larger(1, smaller(parallel_share(cx), tasks));
    struct sweep sweep = {cx,     pieces,
                          first,  first + count,
                          length, malloc((size_t)(workers * length * pieces->sample_bytes)),
                          visit,  shared};
    if (!sweep.buffers)
        return FAIL_MEMORY(cx);
    parallel_for(workers, tasks, visit_piece, &sweep);
    free(sweep.buffers);
    TRY(context_check_stop(cx));
    return pieces_check(cx, pieces);
}

/* The exclusive or of the shares of all the parts of an array, in any order, is its CRC-32. */
static uint32_t checksum_share(const void *part, int64_t bytes, int64_t bytes_after) {
    return (uint32_t)crc32_combine(crc32_z(0, part, (size_t)bytes), 0, bytes_after);
}

struct checksum {
    int64_t end, sample_bytes;
    _Atomic uint32_t value;
};

static void add_share(void *shared, struct piece piece, int worker) {
    struct checksum *checksum = shared;
    (void)worker;
    checksum->value ^=
        checksum_share(piece.values, piece.count * checksum->sample_bytes,
                       (checksum->end - piece.first - piece.count) * checksum->sample_bytes);
}

enum status pieces_checksum(struct context *cx, struct pieces *pieces, int64_t first, int64_t count,
                            uint32_t *checksum) {
    struct checksum sum = {first + count, pieces->sample_bytes, 0};
    TRY(pieces_sweep(cx, pieces, first, count, add_share, &sum));
    *checksum = sum.value;
    return STATUS_OK;
}
