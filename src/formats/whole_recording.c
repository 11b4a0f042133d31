/* All the samples of a recording at once. */
#include "formats/recording.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "formats/eeglab/eeglab_set.h"
#include "formats/joined.h"
#include "formats/pieces.h"

#include <stdlib.h>
#include <string.h>

static int64_t sample_bytes(const struct recording *recording) {
    return recording->channels * (int64_t)recording->element_bytes;
}

/* In matio's own buffer, since a copy would double the memory. */
static enum status take_set(struct context *cx, struct recording *recording) {
    const int64_t size = (int64_t)recording->element_bytes, c = recording->channels;
    TRY(set_read_samples(cx, recording, &recording->allocation));
    char *values = recording->values = recording->allocation;
    for (int64_t t = 0; recording->used && t < recording->samples; t++)
        for (int64_t i = 0; i < c; i++)
            memmove(values + (t * c + i) * size,
                    values + (t * recording->input.channels + recording->used[i]) * size,
                    (size_t)size);
    return STATUS_OK;
}

struct filling {
    const struct context *cx;
    struct recording *recording;
    struct pieces *pieces;
    int64_t first, end, length;
    _Atomic bool has_failed;
};

static void fill_piece(void *shared, int64_t piece, int worker) {
    struct filling *filling = shared;
    int64_t first = filling->first + piece * filling->length;
    (void)worker;
    if (!filling->has_failed && !context_must_stop(filling->cx) &&
        !pieces_read(filling->pieces, first, smaller(filling->length, filling->end - first),
                     (char *)filling->recording->values + first * sample_bytes(filling->recording)))
        filling->has_failed = true;
}

static enum status read_run(struct context *cx, struct recording *recording, int64_t run) {
    const struct input *input = &recording->input;
    struct filling filling = {cx, recording, .first = input->run_starts[run],
                              .end = run + 1 < input->runs ? input->run_starts[run + 1]
                                                           : recording->samples};
    enum status status = pieces_open_runs(cx, recording, run, 1, &filling.pieces);
    if (status == STATUS_OK) {
        filling.length = pieces_length(filling.pieces);
        int64_t tasks = (filling.end - filling.first + filling.length - 1) / filling.length;
        parallel_for((int)smaller(parallel_share(cx), tasks), tasks, fill_piece, &filling);
        status = pieces_check(cx, filling.pieces);
    }
    pieces_close(filling.pieces);
    TRY(status);
    return context_check_stop(cx);
}

/* Run by run, so that only one is ever held twice. */
enum status recording_read(struct context *cx, struct recording *recording) {
    if (recording_is_read_whole(recording))
        return take_set(cx, recording);
    recording->values = context_alloc(cx, recording->samples, (size_t)sample_bytes(recording));
    if (!recording->values)
        return FAIL_MEMORY(cx);
    for (int64_t run = 0; run < recording->input.runs; run++)
        TRY(read_run(cx, recording, run));
    return STATUS_OK;
}

void recording_release(struct recording *recording) {
    free(recording->allocation);
    recording->allocation = recording->values = NULL;
}
