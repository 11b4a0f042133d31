/* The fields of an existing set, whatever its layout. */
#include "formats/eeglab/set_fields.h"

#include "formats/eeglab/eeglab_set.h"
#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/mat_level5.h"
#include "formats/eeglab/mat_value.h"

#include <string.h>

/* At the top level `data` keeps its shape, since it tells which layout the set has. */
enum { FIRST_BULK = 3 };
static const struct mat_field all_but_bulk[] = {
    {"EEG", .members = all_but_bulk + FIRST_BULK, .is_read_whole = true},
    {"ALLEEG", .members = all_but_bulk + FIRST_BULK, .is_read_whole = true},
    {.name = "data"},
    {"data", .is_skipped = true},
    {"icaact", .is_skipped = true},
    {"EEGDATA", .is_skipped = true},
    {.is_read_whole = true},
};

bool set_field_is_bulk(const char *name) {
    return !mat_choose_field(all_but_bulk + FIRST_BULK, name);
}

matvar_t *set_find_dataset(matvar_t *variables) {
    matvar_t *one = mat_member(variables, "EEG", 0), *all = mat_member(variables, "ALLEEG", 0);
    if (mat_is_struct(one))
        return one;
    return mat_is_struct(all) && !mat_member(variables, "data", 0) ? all : variables;
}

void set_move_fields(struct context *cx, matvar_t *dataset, matvar_t *set) {
    char *const *names = Mat_VarGetStructFieldnames(dataset);
    for (unsigned f = 0; f < Mat_VarGetNumberOfFields(dataset); f++) {
        if (set_field_is_bulk(names[f]))
            continue;
        matvar_t *value = mat_take(dataset, f);
        mat_put(cx, set, names[f], 0, value ? value : mat_new_empty(cx));
    }
}

static enum status load(struct context *cx, const char *path, matvar_t *set) {
    enum mat_version version;
    TRY(mat_find_version(cx, path, &version));
    if (version == MAT_VERSION_HDF5)
        return set_check_reading(cx, path, set_fields_load_hdf5(cx, path, set));
    matvar_t *variables = mat_new_struct(cx, 1);
    enum status status = mat_level5_read(cx, path, all_but_bulk, variables);
    if (status == STATUS_OK)
        set_move_fields(cx, set_find_dataset(variables), set);
    Mat_VarFree(variables);
    return status;
}

static bool is_object(const matvar_t *value) {
    return value->class_type == MAT_C_OBJECT || value->class_type > MAT_C_UINT64;
}

/* matio cannot write MATLAB's objects, or an absent value. Returns how many it emptied. */
static int64_t make_writable(struct context *cx, matvar_t **slot) {
    matvar_t *value = *slot;
    if (!value || value->class_type == MAT_C_EMPTY || is_object(value)) {
        bool was_object = value && is_object(value);
        Mat_VarFree(value);
        *slot = mat_new_empty(cx);
        return was_object;
    }
    if (value->class_type == MAT_C_CHAR && value->data_type == MAT_T_UINT16)
        value->data_type = MAT_T_UTF16; /* the same to MATLAB, but SciPy would take it for bytes */
    int64_t objects = 0;
    if ((value->class_type == MAT_C_STRUCT || value->class_type == MAT_C_CELL) && value->data)
        for (size_t i = 0; i < value->nbytes / sizeof(matvar_t *); i++)
            objects += make_writable(cx, (matvar_t **)value->data + i);
    return objects;
}

enum status set_fields_load(struct context *cx, const char *path, matvar_t *set) {
    TRY(load(cx, path, set));
    char *const *names = Mat_VarGetStructFieldnames(set);
    for (unsigned f = 0; f < Mat_VarGetNumberOfFields(set); f++)
        if (make_writable(cx, (matvar_t **)set->data + f) > 0)
            context_warn(cx,
                         "the field '%s' of %s holds MATLAB objects, such as strings, tables or "
                         "functions, which only MATLAB can copy; each is left empty",
                         names[f], path);
    return STATUS_OK;
}
