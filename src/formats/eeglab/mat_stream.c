#include "formats/eeglab/mat_stream.h"

#include "base/counts.h"
#include "formats/eeglab/eeglab_set.h"
#include "formats/raw_file.h"

#include <matio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW_BYTES = 1 << 17 };

enum status mat_stream_open(struct context *cx, const char *path, struct mat_stream *stream) {
    *stream = (struct mat_stream){.cx = cx};
    TRY(raw_file_open(cx, "DataFile", path, &stream->descriptor));
    stream->packed = malloc(WINDOW_BYTES);
    stream->window = malloc(WINDOW_BYTES);
    cx->arena.exhausted |= !stream->packed || !stream->window || inflateInit(&stream->zlib) != Z_OK;
    return STATUS_OK;
}

enum status mat_stream_close(struct mat_stream *stream, const char *path) {
    struct context *cx = stream->cx;
    inflateEnd(&stream->zlib);
    free(stream->packed);
    free(stream->window);
    os_close(stream->descriptor);
    TRY(raw_file_check_reading(cx, "DataFile", path, stream->failure));
    return set_check_reading(cx, path, stream->damaged ? MATIO_E_GENERIC_READ_ERROR : 0);
}

bool mat_stream_is_sound(const struct mat_stream *stream) {
    return !stream->failure && !stream->damaged && !stream->cx->arena.exhausted;
}

void mat_stream_begin(struct mat_stream *stream, int64_t start, int64_t end, bool is_compressed) {
    stream->position = stream->unread_count = stream->zlib.avail_in = 0;
    stream->next = start;
    stream->end = end;
    stream->is_compressed = is_compressed;
    stream->is_inflated = false;
    if (is_compressed)
        inflateReset(&stream->zlib);
}

/* Returns how many there were. */
static int64_t fetch(struct mat_stream *stream, void *buffer, int64_t most) {
    int64_t count = smaller(most, stream->end - stream->next);
    if (buffer)
        stream->failure = raw_file_read_at(stream->descriptor, stream->next, count, buffer);
    stream->next += count;
    return count;
}

/* Returns how many bytes came out, which is none only at the end or on a failure. */
static int64_t inflate_window(struct mat_stream *stream) {
    z_stream *zlib = &stream->zlib;
    zlib->next_out = stream->window;
    zlib->avail_out = WINDOW_BYTES;
    while (zlib->avail_out == WINDOW_BYTES && !stream->is_inflated && mat_stream_is_sound(stream)) {
        if (zlib->avail_in == 0) {
            zlib->next_in = stream->packed;
            zlib->avail_in = (uInt)fetch(stream, stream->packed, WINDOW_BYTES);
        }
        int state = stream->failure ? Z_OK : inflate(zlib, Z_NO_FLUSH);
        stream->is_inflated = state == Z_STREAM_END;
        stream->cx->arena.exhausted |= state == Z_MEM_ERROR;
        stream->damaged |= state != Z_OK && state != Z_STREAM_END;
    }
    return WINDOW_BYTES - zlib->avail_out;
}

/* Returns how many it took. */
static int64_t take_some(struct mat_stream *stream, char *buffer, int64_t most) {
    if (stream->unread_count == 0) {
        if (!stream->is_compressed && most >= WINDOW_BYTES)
            return fetch(stream, buffer, most);
        stream->unread = stream->window;
        stream->unread_count = stream->is_compressed ? inflate_window(stream)
                                                     : fetch(stream, stream->window, WINDOW_BYTES);
    }
    int64_t count = smaller(most, stream->unread_count);
    if (buffer)
        memcpy(buffer, stream->unread, (size_t)count);
    stream->unread += count;
    stream->unread_count -= count;
    return count;
}

void mat_stream_read(struct mat_stream *stream, void *buffer, int64_t count) {
    stream->position += count;
    for (int64_t done = 0; done < count && mat_stream_is_sound(stream);) {
        int64_t taken = take_some(stream, buffer ? (char *)buffer + done : NULL, count - done);
        stream->damaged |= taken == 0;
        done += taken;
    }
}

void mat_stream_verify(struct mat_stream *stream) {
    while (stream->is_compressed && inflate_window(stream) > 0)
        continue;
}
