#include "formats/eeglab/mat_level5.h"

#include "formats/eeglab/mat_arrays.h"
#include "formats/raw_file.h"

#include <string.h>

enum { HEADER_BYTES = 128, DEFLATE_BEST_RATIO = 1032 };

struct header {
    int64_t file_bytes;
    enum mat_version version;
    bool is_swapped;
};

/* It ends with the version and a mark of the byte order. */
static enum status read_header(struct context *cx, const char *path, struct header *header) {
    uint16_t ending[2] = {0};
    TRY(raw_file_size(cx, "DataFile", path, &header->file_bytes));
    if (header->file_bytes >= HEADER_BYTES)
        TRY(raw_file_read(cx, "DataFile", path, HEADER_BYTES - sizeof ending, sizeof ending,
                          ending));
    header->is_swapped = ending[1] == ('I' << 8 | 'M');
    uint16_t version = header->is_swapped ? __builtin_bswap16(ending[0]) : ending[0];
    header->version = !header->is_swapped && ending[1] != ('M' << 8 | 'I') ? MAT_VERSION_NONE
                      : version == MAT_FT_MAT5                             ? MAT_VERSION_LEVEL5
                      : version == MAT_FT_MAT73                            ? MAT_VERSION_HDF5
                                                                           : MAT_VERSION_NONE;
    return STATUS_OK;
}

enum status mat_find_version(struct context *cx, const char *path, enum mat_version *version) {
    struct header header;
    TRY(read_header(cx, path, &header));
    *version = header.version;
    return STATUS_OK;
}

/* A variable is an array, or an element that inflates to one. Returns where it ends. */
static int64_t turn_to_variable(struct mat_reader *reader, int64_t start, int64_t file_bytes) {
    mat_stream_begin(&reader->stream, start, start + MAT_TAG_BYTES, false);
    bool is_compressed = mat_read_word(reader) == MAT_T_COMPRESSED;
    int64_t bytes = mat_read_word(reader), end = start + MAT_TAG_BYTES + bytes;
    mat_require(reader, end <= file_bytes);
    mat_stream_begin(&reader->stream, is_compressed ? end - bytes : start, end, is_compressed);
    reader->end = is_compressed ? bytes * DEFLATE_BEST_RATIO : end - start;
    reader->floats_at = 0;
    return end;
}

/* Checksums are tried only where the samples' place is asked for. */
static enum status read_variables(struct context *cx, const char *path,
                                  const struct mat_field *wanted, matvar_t *variables,
                                  int64_t *samples_offset) {
    struct header header;
    TRY(read_header(cx, path, &header));
    struct mat_reader reader = {.is_swapped = header.is_swapped};
    TRY(mat_stream_open(cx, path, &reader.stream));
    for (int64_t start = HEADER_BYTES, end;
         start + MAT_TAG_BYTES <= header.file_bytes && mat_stream_is_sound(&reader.stream);
         start = end) {
        end = turn_to_variable(&reader, start, header.file_bytes);
        const struct mat_field *field = mat_read_variable(&reader, wanted, variables);
        if (!samples_offset)
            continue;
        mat_stream_verify(&reader.stream);
        bool is_plain = reader.floats_at && !reader.is_swapped && !reader.stream.is_compressed;
        if (field && field->name && strcmp(field->name, "data") == 0)
            *samples_offset = is_plain ? start + reader.floats_at : 0;
    }
    return mat_stream_close(&reader.stream, path);
}

enum status mat_level5_read(struct context *cx, const char *path, const struct mat_field *wanted,
                            matvar_t *variables) {
    return read_variables(cx, path, wanted, variables, NULL);
}

enum status mat_level5_survey(struct context *cx, const char *path, const struct mat_field *wanted,
                              matvar_t *variables, int64_t *samples_offset) {
    *samples_offset = 0;
    return read_variables(cx, path, wanted, variables, samples_offset);
}

/* The values follow, and then zeros up to a multiple of 8 bytes. */
void mat_level5_begin_samples(FILE *stream, const struct input *input, size_t element_bytes) {
    bool wide = element_bytes == sizeof(double), has_epochs = input->epochs > 1;
    uint32_t bytes =
        (uint32_t)(input->channels * input->frames * input->epochs * (int64_t)element_bytes);
    uint32_t dimensions[] = {MAT_T_INT32,
                             has_epochs ? 12 : 8,
                             (uint32_t)input->channels,
                             (uint32_t)input->frames,
                             (uint32_t)input->epochs,
                             0};
    size_t words = has_epochs ? 6 : 4;
    uint32_t opening[] = {MAT_T_MATRIX,
                          (uint32_t)(32 + 4 * words) + (bytes + 7) / 8 * 8,
                          MAT_T_UINT32,
                          8,
                          wide ? MAT_C_DOUBLE : MAT_C_SINGLE,
                          0};
    uint32_t closing[] = {4 << 16 | MAT_T_INT8, 0, wide ? MAT_T_DOUBLE : MAT_T_SINGLE, bytes};
    memcpy(closing + 1, (char[]){'d', 'a', 't', 'a'}, 4);
    fwrite(opening, sizeof opening, 1, stream);
    fwrite(dimensions, sizeof *dimensions, words, stream);
    fwrite(closing, sizeof closing, 1, stream);
}
