#include "job/reading.h"

#include "base/allotment.h"
#include "base/counts.h"
#include "base/parallel.h"

#include <pthread.h>
#include <zlib.h>

cudaica_status reading_read(void *user, int64_t first, int64_t count, void *values) {
    const struct reading *reading = user;
    return pieces_read(reading->pieces, first, count, values) ? CUDAICA_OK : CUDAICA_ERROR_DATA;
}

static enum status find_checksums(struct reading *reading, struct context *cx) {
    const struct recording *recording = &reading->recording;
    const struct input *input = &recording->input;
    if (!reading->wants_checksums || reading->run_checksums)
        return STATUS_OK;
    reading->run_checksums = context_alloc(cx, input->runs, sizeof *reading->run_checksums);
    if (!reading->run_checksums)
        return FAIL_MEMORY(cx);
    for (int64_t run = 0; run < input->runs; run++) {
        int64_t first = input->run_starts[run];
        int64_t end = run + 1 < input->runs ? input->run_starts[run + 1] : recording->samples;
        TRY(pieces_checksum(cx, reading->pieces, first, end - first, &reading->run_checksums[run]));
        reading->checksum = (uint32_t)crc32_combine(reading->checksum, reading->run_checksums[run],
                                                    (end - first) * recording->channels *
                                                        (int64_t)recording->element_bytes);
    }
    return STATUS_OK;
}

static bool must_stop(void *user) {
    const struct reading *reading = user;
    const struct stop *stop = &reading->jobs_stop;
    return reading->is_unwanted || (stop->is_requested && stop->is_requested(stop->user));
}

static void *read_ahead(void *argument) {
    struct reading *reading = argument;
    if (reading->is_loading)
        reading->status = pieces_open(&reading->cx, &reading->recording, &reading->pieces);
    if (reading->status == STATUS_OK)
        reading->status = find_checksums(reading, &reading->cx);
    return NULL;
}

enum status reading_begin_early(struct reading *reading, struct context *cx, int64_t needed_bytes) {
    struct memory_allotment memory = allotted_memory();
    bool loads = pieces_held_bytes(&reading->recording) > 0;
    /* Half, because the check will count the set again among the memory that is taken. */
    if (memory.address_room != UNLIMITED ||
        (loads ? needed_bytes > memory.free_bytes / 2 : !reading->wants_checksums))
        return STATUS_OK;
    if (!loads)
        TRY(pieces_open(cx, &reading->recording, &reading->pieces));
    /* A processor is left to start the GPU. */
    reading->cx = (struct context){.stop = {must_stop, reading},
                                   .workers = (int)larger(1, parallel_share(cx) - 1)};
    reading->jobs_stop = cx->stop;
    reading->is_loading = loads;
    reading->is_ahead = pthread_create(&reading->thread, NULL, read_ahead, reading) == 0;
    if (!reading->is_ahead)
        reading->is_loading = false;
    return STATUS_OK;
}

static void join(struct reading *reading, struct context *cx) {
    pthread_join(reading->thread, NULL);
    arena_adopt(&cx->arena, &reading->cx.arena);
    reading->is_ahead = reading->is_loading = false;
}

static enum status catch_up(struct reading *reading, struct context *cx) {
    const struct messages *said = &reading->cx.messages;
    join(reading, cx);
    for (const struct warning *warning = said->warnings; warning; warning = warning->next)
        context_say(cx, warning_kind(warning), "%s", warning->text);
    return reading->status == STATUS_OK ? STATUS_OK
                                        : FAIL(cx, reading->status, "%s", said->failure);
}

enum status reading_open(struct reading *reading, struct context *cx) {
    if (reading->is_loading)
        return catch_up(reading, cx);
    return reading->pieces ? STATUS_OK : pieces_open(cx, &reading->recording, &reading->pieces);
}

enum status reading_finish_checksums(struct reading *reading, struct context *cx) {
    return reading->is_ahead ? catch_up(reading, cx) : find_checksums(reading, cx);
}

enum status reading_explain(const struct reading *reading, struct context *cx, enum status status) {
    if (status != STATUS_OK && reading->pieces)
        TRY(pieces_check(cx, reading->pieces));
    return status;
}

void reading_close(struct reading *reading, struct context *cx) {
    reading->is_unwanted = true;
    if (reading->is_ahead)
        join(reading, cx);
    pieces_close(reading->pieces);
}
