#include "formats/eeglab/mat_elements.h"

#include "base/counts.h"
#include "formats/eeglab/mat_value.h"

#include <math.h>
#include <stdlib.h>

bool mat_require(struct mat_reader *reader, bool condition) {
    reader->stream.damaged |= !condition;
    return mat_stream_is_sound(&reader->stream);
}

void *mat_allocate(struct mat_reader *reader, int64_t count, size_t size) {
    if (!mat_stream_is_sound(&reader->stream))
        return NULL;
    void *memory = calloc((size_t)count + 1, size);
    reader->stream.cx->arena.exhausted |= !memory;
    return memory;
}

static void read_in_order(struct mat_reader *reader, void *units, int64_t count, size_t size) {
    mat_stream_read(&reader->stream, units, count * (int64_t)size);
    for (char *unit = units; reader->is_swapped && count-- > 0; unit += size)
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            char byte = unit[low];
            unit[low] = unit[high];
            unit[high] = byte;
        }
}

uint32_t mat_read_word(struct mat_reader *reader) {
    uint32_t word = 0;
    read_in_order(reader, &word, 1, sizeof word);
    return word;
}

void mat_skip_to(struct mat_reader *reader, int64_t position) {
    if (mat_require(reader, position >= reader->stream.position))
        mat_stream_read(&reader->stream, NULL, position - reader->stream.position);
}

/* Up to four bytes may take the place of the length, which then shares a word with the type. */
struct mat_tag mat_read_tag(struct mat_reader *reader) {
    int64_t end = reader->stream.position + MAT_TAG_BYTES;
    uint32_t first = mat_read_word(reader);
    int64_t bytes = first >> 16;
    if (bytes == 0) {
        bytes = mat_read_word(reader);
        end += (bytes + 7) / 8 * 8;
    }
    end = smaller(end, reader->end);
    if (!mat_require(reader, reader->stream.position + bytes <= end))
        return (struct mat_tag){0};
    return (struct mat_tag){first & 0xFFFF, bytes, end};
}

int64_t mat_count_units(struct mat_reader *reader, struct mat_tag tag) {
    int64_t size = (int64_t)Mat_SizeOf(tag.type);
    mat_require(reader, size > 0 && tag.bytes % size == 0);
    return size > 0 ? tag.bytes / size : 0;
}

void *mat_read_units(struct mat_reader *reader, struct mat_tag tag) {
    int64_t count = mat_count_units(reader, tag);
    void *units = mat_allocate(reader, count, Mat_SizeOf(tag.type));
    if (units)
        read_in_order(reader, units, count, Mat_SizeOf(tag.type));
    mat_skip_to(reader, tag.end);
    return units;
}

static void store(void *values, enum matio_types type, int64_t index, double value) {
    int64_t whole = fabs(value) < 0x1p63 ? (int64_t)value : 0;
    if (type == MAT_T_DOUBLE)
        ((double *)values)[index] = value;
    else if (type == MAT_T_SINGLE)
        ((float *)values)[index] = (float)value;
    else if (Mat_SizeOf(type) == sizeof(int64_t))
        ((int64_t *)values)[index] = whole;
    else if (Mat_SizeOf(type) == sizeof(uint32_t))
        ((uint32_t *)values)[index] = (uint32_t)whole;
    else if (Mat_SizeOf(type) == sizeof(uint16_t))
        ((uint16_t *)values)[index] = (uint16_t)whole;
    else
        ((uint8_t *)values)[index] = (uint8_t)whole;
}

/* MATLAB stores whole numbers in the narrowest type that holds them. */
void *mat_read_numbers(struct mat_reader *reader, struct mat_tag tag, enum matio_types type) {
    mat_require(reader, tag.type <= MAT_T_UINT64);
    matvar_t stored = {.data_type = tag.type, .data = mat_read_units(reader, tag)};
    if (tag.type == type)
        return stored.data;
    int64_t count = mat_count_units(reader, tag);
    void *values = mat_allocate(reader, count, Mat_SizeOf(type));
    for (int64_t i = 0; values && i < count; i++)
        store(values, type, i, mat_element(&stored, i));
    free(stored.data);
    return values;
}
