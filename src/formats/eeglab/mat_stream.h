/* The bytes of one variable after another in a MAT-file of level 5, inflated if they are
 * compressed. After a failure nothing more is read, so one check at the end is enough. */
#ifndef CUDAICA_MAT_STREAM_H
#define CUDAICA_MAT_STREAM_H

#include "base/context.h"

#include <zlib.h>

struct mat_stream {
    struct context *cx;
    int descriptor;
    int failure; /* of raw_file_read_at */
    bool damaged;
    int64_t position; /* the bytes taken from this variable */

    int64_t next, end; /* in the file: what is still to be fetched of it */
    bool is_compressed, is_inflated;
    z_stream zlib;
    unsigned char *packed, *window;
    const unsigned char *unread; /* in the window */
    int64_t unread_count;
};

/* mat_stream_close must follow a success. */
enum status mat_stream_open(struct context *cx, const char *path, struct mat_stream *stream);
enum status mat_stream_close(struct mat_stream *stream, const char *path);

bool mat_stream_is_sound(const struct mat_stream *stream);

/* Turns to the bytes of the file from `start` to `end`. */
void mat_stream_begin(struct mat_stream *stream, int64_t start, int64_t end, bool is_compressed);

/* With a null buffer it skips them. */
void mat_stream_read(struct mat_stream *stream, void *buffer, int64_t count);

/* Inflates what is left, which makes zlib compare its checksum. */
void mat_stream_verify(struct mat_stream *stream);

#endif
