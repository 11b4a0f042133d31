/* matio reads a level 5 file that is cut short or corrupt without a word, and returns whatever was
 * in memory. Such a file is a header, then variables that each begin with a type and a length. */
#include "formats/eeglab/eeglab_set.h"

#include "formats/raw_file.h"

#include <zlib.h>

enum { COMPRESSED_TYPE = 15, PIECE_BYTES = 1 << 18 };

struct level5 {
    struct context *cx;
    const char *path;
    Bytef *packed, *unpacked; /* PIECE_BYTES each */
    bool *sound;
};

/* Inflating to the end makes zlib compare its checksum. */
static enum status inflate_all(const struct level5 *file, z_stream *stream, int64_t at,
                               int64_t end) {
    int state = Z_OK;
    while (state == Z_OK) {
        if (stream->avail_in == 0 && at < end) {
            stream->next_in = file->packed;
            stream->avail_in = (uInt)(end - at < PIECE_BYTES ? end - at : PIECE_BYTES);
            TRY(raw_file_read(file->cx, "DataFile", file->path, at, stream->avail_in,
                              file->packed));
            at += stream->avail_in;
        }
        stream->next_out = file->unpacked;
        stream->avail_out = PIECE_BYTES;
        state = inflate(stream, Z_NO_FLUSH);
    }
    *file->sound = state == Z_STREAM_END;
    return state == Z_MEM_ERROR ? FAIL_MEMORY(file->cx) : STATUS_OK;
}

static enum status check_compressed(const struct level5 *file, int64_t start, int64_t end) {
    z_stream stream = {0};
    if (inflateInit(&stream) != Z_OK)
        return FAIL_MEMORY(file->cx);
    enum status status = inflate_all(file, &stream, start, end);
    inflateEnd(&stream);
    return status;
}

enum status mat_level5_check(struct context *cx, const char *path, int64_t bytes, bool *sound) {
    struct level5 file = {cx, path, context_alloc(cx, PIECE_BYTES, 1),
                          context_alloc(cx, PIECE_BYTES, 1), sound};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    uint16_t order;
    uint32_t tag[2];
    TRY(raw_file_read(cx, "DataFile", path, MAT_HEADER_BYTES - sizeof order, sizeof order, &order));
    bool swapped = order != ('M' << 8 | 'I');
    *sound = true;
    for (int64_t end = MAT_HEADER_BYTES; *sound && end + (int64_t)sizeof tag <= bytes;) {
        TRY(raw_file_read(cx, "DataFile", path, end, sizeof tag, tag));
        int64_t start = end + (int64_t)sizeof tag;
        end = start + (swapped ? __builtin_bswap32(tag[1]) : tag[1]);
        *sound = end <= bytes;
        if (*sound && (swapped ? __builtin_bswap32(tag[0]) : tag[0]) == COMPRESSED_TYPE)
            TRY(check_compressed(&file, start, end));
    }
    return STATUS_OK;
}
