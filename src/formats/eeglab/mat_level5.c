/* matio reads a level 5 file that is cut short or corrupt without a word, and returns whatever was
 * in memory. Such a file is a header, then variables that each begin with a type and a length. */
#include "formats/eeglab/eeglab_set.h"

#include "base/counts.h"
#include "formats/raw_file.h"

#include <string.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 18 };
enum {
    MAT5_INT8 = 1,
    MAT5_INT32 = 5,
    MAT5_UINT32,
    MAT5_SINGLE,
    MAT5_DOUBLE = 9,
    MAT5_MATRIX = 14,
    MAT5_COMPRESSED
};
enum { MAT5_DOUBLE_CLASS = 6, MAT5_SINGLE_CLASS };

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

/* Leaves `offset` as it is, unless the variable is `data` and holds plain floats of its class. */
static enum status find_samples(const struct level5 *file, int64_t start, int64_t end,
                                int64_t *offset) {
    uint32_t words[14] = {0}; /* flags, up to four dimensions, the name and the values' tag */
    TRY(raw_file_read(file->cx, "DataFile", file->path, start, smaller(end - start, sizeof words),
                      words));
    if (words[5] < 8 || words[5] > 16)
        return STATUS_OK;
    const uint32_t *name = words + (words[5] == 8 ? 8 : 10), class = words[2] & 0x8FF;
    bool is_single = class == MAT5_SINGLE_CLASS && name[2] == MAT5_SINGLE;
    bool is_double = class == MAT5_DOUBLE_CLASS && name[2] == MAT5_DOUBLE;
    double bytes = is_double ? 8 : 4;
    for (uint32_t d = 0; d < words[5] / 4; d++)
        bytes *= words[6 + d];
    int64_t values = start + 4 * (name + 4 - words);
    if (name[0] == (4 << 16 | MAT5_INT8) && memcmp(name + 1, "data", 4) == 0 &&
        (is_single || is_double) && bytes == name[3] && values + name[3] <= end)
        *offset = values;
    return STATUS_OK;
}

/* The values follow, and then zeros up to a multiple of 8 bytes. */
void mat_level5_begin_samples(FILE *stream, const struct input *input, size_t element_bytes) {
    bool wide = element_bytes == sizeof(double), has_epochs = input->epochs > 1;
    uint32_t bytes =
        (uint32_t)(input->channels * input->frames * input->epochs * (int64_t)element_bytes);
    uint32_t dimensions[] = {MAT5_INT32,
                             has_epochs ? 12 : 8,
                             (uint32_t)input->channels,
                             (uint32_t)input->frames,
                             (uint32_t)input->epochs,
                             0};
    size_t words = has_epochs ? 6 : 4;
    uint32_t opening[] = {
        MAT5_MATRIX, (uint32_t)(32 + 4 * words) + (bytes + 7) / 8 * 8, MAT5_UINT32,
        8,           wide ? MAT5_DOUBLE_CLASS : MAT5_SINGLE_CLASS,     0};
    uint32_t closing[] = {4 << 16 | MAT5_INT8, 0, wide ? MAT5_DOUBLE : MAT5_SINGLE, bytes};
    memcpy(closing + 1, (char[]){'d', 'a', 't', 'a'}, 4);
    fwrite(opening, sizeof opening, 1, stream);
    fwrite(dimensions, sizeof *dimensions, words, stream);
    fwrite(closing, sizeof closing, 1, stream);
}

enum status mat_level5_check(struct context *cx, const char *path, int64_t bytes, bool *sound,
                             int64_t *samples_offset) {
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
        if (*sound && (swapped ? __builtin_bswap32(tag[0]) : tag[0]) == MAT5_COMPRESSED)
            TRY(check_compressed(&file, start, end));
        if (*sound && !swapped && tag[0] == MAT5_MATRIX && *samples_offset == 0)
            TRY(find_samples(&file, start, end, samples_offset));
    }
    return STATUS_OK;
}
