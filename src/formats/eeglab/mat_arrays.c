#include "formats/eeglab/mat_arrays.h"

#include "formats/eeglab/mat_build.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RANK = 32, MAX_FIELDS = 1 << 20 };

struct head {
    enum matio_classes class;
    uint32_t flags, sparse_room;
    int rank;
    size_t dims[MAX_RANK];
    double count;
};

static const struct mat_field everything = {.is_read_whole = true};

static matvar_t *read_nested(struct mat_reader *reader, const struct mat_field *field);

static struct mat_tag read_tag_of_words(struct mat_reader *reader, int least, int most) {
    struct mat_tag tag = mat_read_tag(reader);
    int64_t words = mat_count_units(reader, tag);
    bool is_sound = mat_require(reader, (tag.type == MAT_T_INT32 || tag.type == MAT_T_UINT32) &&
                                            words >= least && words <= most);
    return is_sound ? tag : (struct mat_tag){0};
}

/* Up to the name. The newer kind of object, such as a string or a table, has no dimensions. */
static struct head read_head(struct mat_reader *reader) {
    read_tag_of_words(reader, 2, 2);
    uint32_t flags = mat_read_word(reader);
    struct head head = {flags & 0xFF, flags, mat_read_word(reader), 2, {1, 1}, 1};
    if (!mat_require(reader, head.class <= MAT_C_OPAQUE) || head.class == MAT_C_OPAQUE)
        return head;
    struct mat_tag tag = read_tag_of_words(reader, 1, MAX_RANK);
    for (int d = 0; d < tag.bytes / 4; d++) {
        head.dims[d] = mat_read_word(reader);
        head.count *= (double)head.dims[d];
        head.rank = d < 2 ? 2 : d + 1;
        mat_require(reader, head.dims[d] <= INT32_MAX);
    }
    mat_skip_to(reader, tag.end);
    return head;
}

/* With no values yet. */
static matvar_t *create(struct mat_reader *reader, const struct head *head, enum matio_types type) {
    size_t *dims = mat_allocate(reader, head->rank, sizeof *dims);
    matvar_t *array = dims ? Mat_VarCalloc() : NULL;
    if (!array) {
        reader->stream.cx->arena.exhausted |= dims != NULL;
        free(dims);
        return NULL;
    }
    array->class_type = head->class;
    array->data_type = type;
    array->data_size = (int)(type == MAT_T_CELL ? sizeof(matvar_t *) : Mat_SizeOf(type));
    array->rank = head->rank;
    array->dims = memcpy(dims, head->dims, (size_t)head->rank * sizeof *dims);
    return array;
}

/* Imaginary parts are a second element. */
static void *read_parts(struct mat_reader *reader, const matvar_t *array, struct mat_tag real) {
    if (!array->isComplex)
        return mat_read_numbers(reader, real, array->data_type);
    mat_complex_split_t *parts = mat_allocate(reader, 1, sizeof *parts);
    if (!parts)
        return NULL;
    parts->Re = mat_read_numbers(reader, real, array->data_type);
    struct mat_tag imaginary = mat_read_tag(reader);
    mat_require(reader, mat_count_units(reader, imaginary) == mat_count_units(reader, real));
    parts->Im = mat_read_numbers(reader, imaginary, array->data_type);
    return parts;
}

static matvar_t *create_numeric(struct mat_reader *reader, const struct head *head,
                                enum matio_types type) {
    matvar_t *array = create(reader, head, type);
    if (array) {
        array->isComplex = (int)(head->flags & MAT_F_COMPLEX);
        array->isLogical = (int)(head->flags & MAT_F_LOGICAL);
    }
    return array;
}

static matvar_t *read_full(struct mat_reader *reader, const struct head *head, bool is_whole) {
    static const enum matio_types types[] = {
        [MAT_C_DOUBLE] = MAT_T_DOUBLE, [MAT_C_SINGLE] = MAT_T_SINGLE, [MAT_C_INT8] = MAT_T_INT8,
        [MAT_C_UINT8] = MAT_T_UINT8,   [MAT_C_INT16] = MAT_T_INT16,   [MAT_C_UINT16] = MAT_T_UINT16,
        [MAT_C_INT32] = MAT_T_INT32,   [MAT_C_UINT32] = MAT_T_UINT32, [MAT_C_INT64] = MAT_T_INT64,
        [MAT_C_UINT64] = MAT_T_UINT64};
    matvar_t *array = create_numeric(reader, head, types[head->class]);
    if (!array || head->count == 0)
        return array;
    struct mat_tag tag = mat_read_tag(reader);
    if (!mat_require(reader, (double)mat_count_units(reader, tag) == head->count))
        return array;
    if (reader->depth == 0 && head->class <= MAT_C_SINGLE && tag.type == array->data_type &&
        !array->isComplex)
        reader->floats_at = reader->stream.position;
    if (is_whole || head->count == 1) {
        array->nbytes = (size_t)head->count * (size_t)array->data_size;
        array->data = read_parts(reader, array, tag);
    }
    return array;
}

/* The rows of its values, where each column's values start, and the values. */
static matvar_t *read_sparse(struct mat_reader *reader, const struct head *head) {
    matvar_t *array =
        create_numeric(reader, head, head->flags & MAT_F_LOGICAL ? MAT_T_UINT8 : MAT_T_DOUBLE);
    mat_sparse_t *sparse = mat_allocate(reader, 1, sizeof *sparse);
    if (!sparse)
        return array;
    array->data = sparse;
    array->nbytes = sizeof *sparse;
    sparse->nzmax = head->sparse_room;
    struct mat_tag tag = mat_read_tag(reader);
    sparse->nir = (uint32_t)mat_count_units(reader, tag);
    sparse->ir = mat_read_numbers(reader, tag, MAT_T_UINT32);
    tag = mat_read_tag(reader);
    sparse->njc = (uint32_t)mat_count_units(reader, tag);
    sparse->jc = mat_read_numbers(reader, tag, MAT_T_UINT32);
    tag = mat_read_tag(reader);
    if (array->isLogical && tag.bytes == sparse->nir)
        tag.type = MAT_T_UINT8; /* MATLAB calls these bytes doubles */
    sparse->ndata = (uint32_t)mat_count_units(reader, tag);
    sparse->data = read_parts(reader, array, tag);
    return array;
}

/* Some writers count characters otherwise than they store them. Such a text becomes one row. */
static matvar_t *read_text(struct mat_reader *reader, struct head head) {
    if (head.count == 0)
        return create(reader, &head, MAT_T_UTF16);
    struct mat_tag tag = mat_read_tag(reader);
    size_t length = (size_t)mat_count_units(reader, tag);
    mat_require(reader, tag.type == MAT_T_INT8 || tag.type == MAT_T_UINT8 ||
                            tag.type == MAT_T_UINT16 || tag.type == MAT_T_UTF8 ||
                            tag.type == MAT_T_UTF16);
    if (tag.type == MAT_T_UTF8 ? (double)length < head.count : (double)length != head.count)
        head = (struct head){MAT_C_CHAR, .rank = 2, .dims = {length > 0, length}};
    matvar_t *text = create(reader, &head, tag.type);
    if (text) {
        text->nbytes = (size_t)tag.bytes;
        text->data = mat_read_units(reader, tag);
    }
    return text;
}

/* Checked before any memory is taken for them. */
static bool has_room_for(struct mat_reader *reader, double arrays) {
    return mat_require(reader,
                       arrays * MAT_TAG_BYTES <= (double)(reader->end - reader->stream.position));
}

static matvar_t *read_cells(struct mat_reader *reader, const struct head *head) {
    matvar_t *array = create(reader, head, MAT_T_CELL);
    if (head->count == 0 || !has_room_for(reader, head->count))
        return array;
    size_t count = (size_t)head->count;
    matvar_t **cells = array->data = mat_allocate(reader, (int64_t)count, sizeof(matvar_t *));
    array->nbytes = count * sizeof(matvar_t *);
    for (size_t i = 0; i < count && mat_stream_is_sound(&reader->stream); i++)
        cells[i] = read_nested(reader, &everything);
    return array;
}

/* With its fields, whose names are padded to one length, and no values yet. */
static matvar_t *create_struct(struct mat_reader *reader, struct head *head) {
    struct mat_tag tag = read_tag_of_words(reader, 1, 1);
    int64_t length = mat_read_word(reader);
    mat_skip_to(reader, tag.end);
    tag = mat_read_tag(reader);
    int64_t count = length > 0 ? tag.bytes / length : 0;
    mat_require(reader, count <= MAX_FIELDS);
    char *padded = mat_read_units(reader, tag);
    const char **names = mat_allocate(reader, count, sizeof *names);
    for (int64_t f = 0; names && f < count; f++) {
        names[f] = padded + f * length;
        padded[(f + 1) * length - 1] = '\0';
    }
    matvar_t *array = NULL;
    if (has_room_for(reader, head->count * (double)count)) {
        array = mat_create_struct(head->rank, head->dims, names);
        reader->stream.cx->arena.exhausted |= !array;
    }
    free(padded);
    free(names);
    return array;
}

static matvar_t *read_struct(struct mat_reader *reader, struct head *head,
                             const struct mat_field *members) {
    matvar_t *array = create_struct(reader, head);
    if (!array || !array->data)
        return array;
    matvar_t **values = array->data;
    char *const *names = Mat_VarGetStructFieldnames(array);
    size_t fields = Mat_VarGetNumberOfFields(array), count = (size_t)head->count * fields;
    for (size_t i = 0; i < count && mat_stream_is_sound(&reader->stream); i++)
        values[i] = read_nested(reader, mat_choose_field(members, names[i % fields]));
    return array;
}

static matvar_t *read_values(struct mat_reader *reader, struct head *head,
                             const struct mat_field *field) {
    bool is_whole = field->is_read_whole;
    if (!mat_require(reader, head->class == MAT_C_SPARSE || head->count <= UINT32_MAX))
        return NULL;
    if (head->class >= MAT_C_DOUBLE && head->class <= MAT_C_UINT64)
        return read_full(reader, head, is_whole);
    if (head->class == MAT_C_CHAR)
        return read_text(reader, *head);
    if (head->class == MAT_C_STRUCT && (field->members || is_whole))
        return read_struct(reader, head, field->members ? field->members : &everything);
    if (head->class == MAT_C_CELL && is_whole)
        return read_cells(reader, head);
    if (head->class == MAT_C_SPARSE && is_whole)
        return read_sparse(reader, head);
    return create(reader, head, MAT_T_UNKNOWN);
}

/* Returns the end of the array around it. */
static int64_t enter_array(struct mat_reader *reader) {
    struct mat_tag tag = mat_read_tag(reader);
    int64_t outer_end = reader->end;
    mat_require(reader, tag.type == MAT_T_MATRIX && reader->depth < MAT_MAX_DEPTH);
    reader->end = tag.end;
    return outer_end;
}

/* With a null field it skips the array. An element of no bytes is an empty one. */
static matvar_t *read_nested(struct mat_reader *reader, const struct mat_field *field) {
    matvar_t *array = NULL;
    reader->depth++;
    int64_t outer_end = enter_array(reader);
    if (field && reader->end == reader->stream.position) {
        array = mat_new_empty(reader->stream.cx);
    } else if (field) {
        struct head head = read_head(reader);
        mat_skip_to(reader, mat_read_tag(reader).end);
        array = read_values(reader, &head, field);
    }
    mat_skip_to(reader, reader->end);
    reader->end = outer_end;
    reader->depth--;
    return array;
}

/* The variable without a name is where MATLAB keeps the insides of objects. */
const struct mat_field *mat_read_variable(struct mat_reader *reader, const struct mat_field *wanted,
                                          matvar_t *variables) {
    enter_array(reader);
    struct head head = read_head(reader);
    char *name = mat_read_units(reader, mat_read_tag(reader));
    const struct mat_field *field = name && *name ? mat_choose_field(wanted, name) : NULL;
    matvar_t *array = field ? read_values(reader, &head, field) : NULL;
    if (array)
        mat_put(reader->stream.cx, variables, name, 0, array);
    free(name);
    return field;
}
