#include "apply/samples.h"

#include "base/counts.h"
#include "base/os/files.h"
#include "base/parallel.h"

#include <cblas.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { EDGE_BYTES = 8192 };
enum { WINDOW = 128 }; /* samples, which stay in the cache as doubles */

/* Each has a row for each sample. */
struct window {
    const struct cleaning *cleaning;
    void *stored;
    int count;
    double *samples, *sums;
};

int64_t cleaning_room(const struct cleaning *cleaning) {
    int64_t sums = larger(cleaning->removed_count, cleaning->repair.rebuilt_count);
    return WINDOW * (cleaning->channels + larger(sums, 1));
}

/* Copies between the recording's channels `indices` and `rows`, by stretches of neighbours. */
#define EXCHANGE(type)                                                                             \
    for (int64_t t = 0; t < window->count; t++) {                                                  \
        __typeof__(type) *stored =                                                                 \
            (type *)window->stored + t * recording->channels + indices[first];                     \
        double *row = rows + t * columns + first;                                                  \
        if (puts_back) {                                                                           \
            _Pragma("omp simd") for (int64_t i = 0; i < end - first; i++) stored[i] =              \
                (type)row[i];                                                                      \
        } else {                                                                                   \
            _Pragma("omp simd") for (int64_t i = 0; i < end - first; i++) row[i] = stored[i];      \
        }                                                                                          \
    }

static void exchange(const struct window *window, const int64_t *indices, int64_t columns,
                     double *rows, bool puts_back) {
    const struct recording *recording = window->cleaning->recording;
    for (int64_t first = 0, end = 1; first < columns; first = end++) {
        while (end < columns && indices[end] == indices[end - 1] + 1)
            end++;
        if (recording->element_bytes == sizeof(float)) {
            EXCHANGE(float)
        } else {
            EXCHANGE(double)
        }
    }
}

static void weigh(const struct window *window, const double *weights, int64_t rows) {
    int c = (int)window->cleaning->channels, n = (int)rows;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, window->count, n, c, 1, window->samples, c,
                weights, c, 0, window->sums, n);
}

static void subtract_average(const struct window *window) {
    const struct recording *recording = window->cleaning->recording;
    const struct repair *repair = &window->cleaning->repair;
    weigh(window, repair->average, 1);
    for (int64_t t = 0, at = 0; t < window->count; t++)
        for (int64_t i = 0; i < recording->channels; i++, at++)
            if (repair->is_referenced[i] && recording->element_bytes == sizeof(float))
                ((float *)window->stored)[at] =
                    (float)(((float *)window->stored)[at] - window->sums[t]);
            else if (repair->is_referenced[i])
                ((double *)window->stored)[at] -= window->sums[t];
}

static void clean_window(const struct window *window) {
    const struct cleaning *cleaning = window->cleaning;
    const struct repair *repair = &cleaning->repair;
    int c = (int)cleaning->channels, n = (int)cleaning->removed_count;
    exchange(window, cleaning->indices, c, window->samples, false);
    if (n > 0) {
        weigh(window, cleaning->unmixing, n);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, window->count, c, n, -1,
                    window->sums, n, cleaning->maps, c, 1, window->samples, c);
        exchange(window, cleaning->indices, c, window->samples, true);
    }
    if (repair->rebuilt_count > 0) {
        weigh(window, repair->weights, repair->rebuilt_count);
        exchange(window, repair->rebuilt, repair->rebuilt_count, window->sums, true);
    }
    if (repair->average)
        subtract_average(window);
}

int64_t cleaning_apply(const struct cleaning *cleaning, struct piece piece, double *room) {
    const struct recording *recording = cleaning->recording;
    const int64_t sample_bytes = recording->channels * (int64_t)recording->element_bytes;
    int64_t spoilt = 0;
    if (!cleaning->removed_count && !cleaning->repair.rebuilt_count && !cleaning->repair.average)
        return 0;
    for (int64_t first = 0; first < piece.count; first += WINDOW) {
        struct window window = {cleaning, (char *)piece.values + first * sample_bytes,
                                (int)smaller(WINDOW, piece.count - first), room,
                                room + WINDOW * cleaning->channels};
        clean_window(&window);
        for (int64_t t = 0; t < window.count; t++)
            spoilt += !isfinite(room[t * cleaning->channels]);
    }
    return spoilt;
}

struct writing {
    const struct cleaning *cleaning;
    const struct export *export;
    FILE *stream;
    int64_t start, sample_bytes; /* the first is -1 in a pipe, which one thread fills in order */
    double *rooms;
    int64_t room_doubles; /* for each worker: cleaning's, then a piece as it is written */
    pthread_mutex_t turn;
    _Atomic int64_t spoilt;
    _Atomic int failure; /* an errno; ERANGE for a value that is too large */
};

static void write_piece(void *shared, struct piece piece, int worker) {
    struct writing *writing = shared;
    double *room = writing->rooms + worker * writing->room_doubles;
    size_t bytes = (size_t)(piece.count * writing->sample_bytes);
    int64_t offset = writing->start + piece.first * writing->sample_bytes;
    if (writing->failure)
        return;
    writing->spoilt += cleaning_apply(writing->cleaning, piece, room);
    const void *values =
        export_arrange(writing->export, piece, room + cleaning_room(writing->cleaning));
    if (!values) {
        writing->failure = ERANGE;
        return;
    }
    pthread_mutex_lock(&writing->turn);
    if ((writing->start >= 0 && fseeko(writing->stream, offset, SEEK_SET) != 0) ||
        fwrite(values, 1, bytes, writing->stream) != bytes)
        writing->failure = errno ? errno : EIO;
    pthread_mutex_unlock(&writing->turn);
    /* But for its ends, whose pages the neighbouring pieces are still to fill. */
    if (writing->start >= 0 && bytes > 4L * EDGE_BYTES)
        os_begin_sync(writing->stream, offset + EDGE_BYTES, (int64_t)bytes - 2L * EDGE_BYTES);
}

enum status cleaning_write(struct context *cx, const struct cleaning *cleaning,
                           struct pieces *pieces, const struct export *export,
                           struct staged_file *file) {
    struct context own = {.stop = cx->stop, .workers = file->destination ? cx->workers : 1};
    struct writing writing = {cleaning,
                              export,
                              file->stream,
                              file->destination ? ftello(file->stream) : -1,
                              export->input.channels * (int64_t) export->element_bytes,
                              .turn = PTHREAD_MUTEX_INITIALIZER};
    int64_t samples = cleaning->recording->samples;
    writing.room_doubles =
        cleaning_room(cleaning) + pieces_length(pieces) * writing.sample_bytes / 8 + 1;
    writing.rooms = context_doubles(&own, parallel_share(&own) * writing.room_doubles);
    enum status status = writing.rooms
                             ? pieces_sweep(&own, pieces, 0, samples, write_piece, &writing)
                             : FAIL_MEMORY(&own);
    if (status != STATUS_OK)
        context_set_failure(cx, "%s", own.messages.failure);
    context_release(&own);
    TRY(status);
    if (!writing.failure && writing.start >= 0 && fseeko(file->stream, 0, SEEK_END) != 0)
        writing.failure = errno;
    if (writing.failure == ERANGE)
        return FAIL(cx, STATUS_DATA, "%s would hold a value that is too large for float32",
                    file->path);
    if (writing.failure)
        return FAIL(cx, STATUS_OUTPUT, "cannot write %s %s: %s", file->key, file->path,
                    strerror(writing.failure));
    if (writing.spoilt)
        context_warn(cx,
                     "at %" PRId64 " samples a channel is not finite, so the components are "
                     "unknown there, and so are all the channels that they are removed from",
                     (int64_t)writing.spoilt);
    return STATUS_OK;
}
