/* The fields of an existing set, whatever its layout. */
#include "formats/eeglab/set_fields.h"

#include "base/os/files.h"
#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/mat_value.h"

#include <string.h>

bool set_field_is_bulk(const char *name) {
    return strcmp(name, "data") == 0 || strcmp(name, "icaact") == 0 || strcmp(name, "EEGDATA") == 0;
}

static int read_values(mat_t *file, matvar_t *variable) {
    bool is_readable = variable->class_type >= MAT_C_CELL && variable->class_type <= MAT_C_UINT64 &&
                       variable->class_type != MAT_C_OBJECT;
    return is_readable ? Mat_VarReadDataAll(file, variable) : 0;
}

static int load_members(struct context *cx, mat_t *file, matvar_t *dataset, matvar_t *set) {
    char *const *names = Mat_VarGetStructFieldnames(dataset);
    int error = 0;
    for (unsigned f = 0; !error && f < Mat_VarGetNumberOfFields(dataset); f++) {
        matvar_t *value = set_field_is_bulk(names[f]) ? NULL : mat_take(dataset, f);
        error = value ? read_values(file, value) : 0;
        mat_put(cx, set, names[f], 0, value ? value : mat_new_empty(cx));
    }
    return error;
}

static int load_variables(struct context *cx, mat_t *file, matvar_t *set) {
    int error = 0;
    Mat_Rewind(file);
    for (matvar_t *variable; !error && (variable = Mat_VarReadNextInfo(file));) {
        /* The variable without a name is where MATLAB keeps the insides of objects. */
        const char *name = context_format(cx, "%s", variable->name ? variable->name : "");
        if (!name || !*name || set_field_is_bulk(name)) {
            Mat_VarFree(variable);
            continue;
        }
        error = read_values(file, variable);
        mat_put(cx, set, name, 0, variable);
    }
    return error;
}

/* Null where the fields are variables of their own. */
static matvar_t *find_dataset(mat_t *file) {
    matvar_t *dataset = Mat_VarReadInfo(file, "EEG");
    if (mat_is_struct(dataset))
        return dataset;
    Mat_VarFree(dataset);
    matvar_t *samples = Mat_VarReadInfo(file, "data");
    dataset = samples ? NULL : Mat_VarReadInfo(file, "ALLEEG");
    Mat_VarFree(samples);
    return dataset;
}

static int load_with_matio(struct context *cx, const char *path, matvar_t *set) {
    mat_t *file = Mat_Open(os_path_for_libraries(path), MAT_ACC_RDONLY);
    if (!file)
        return MATIO_E_FILESYSTEM_COULD_NOT_OPEN;
    matvar_t *dataset = find_dataset(file);
    int error = mat_is_struct(dataset) ? load_members(cx, file, dataset, set)
                                       : load_variables(cx, file, set);
    Mat_VarFree(dataset);
    Mat_Close(file);
    return error;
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
    int error = MATIO_E_FILESYSTEM_COULD_NOT_OPEN;
#ifdef HAVE_HDF5
    error = set_fields_load_hdf5(cx, path, set);
#endif
    if (error == MATIO_E_FILESYSTEM_COULD_NOT_OPEN)
        error = load_with_matio(cx, path, set);
    if (cx->arena.exhausted || error == MATIO_E_OUT_OF_MEMORY)
        return FAIL_MEMORY(cx);
    if (error)
        return FAIL(cx, STATUS_DATA, "the set %s is damaged or cut short", path);
    char *const *names = Mat_VarGetStructFieldnames(set);
    for (unsigned f = 0; f < Mat_VarGetNumberOfFields(set); f++)
        if (make_writable(cx, (matvar_t **)set->data + f) > 0)
            context_warn(cx,
                         "the field '%s' of %s holds MATLAB objects, such as strings, tables or "
                         "functions, which only MATLAB can copy; each is left empty",
                         names[f], path);
    return STATUS_OK;
}
