/* matio cannot read part of a struct, and before release 1.5.24 it searches the whole file for the
 * name of each value in a struct array, so its time grows with the square of a set's events.
 *
 * A struct is a group with a link per field. In a struct array each link is to an array of
 * references, one per element, which unlike a value has no class. */
#include "formats/eeglab/mat_hdf5.h"

#include "base/os/files.h"
#include "formats/eeglab/mat_build.h"

#include <hdf5.h>
#include <stdlib.h>
#include <string.h>

enum { DAMAGED = MATIO_E_GENERIC_READ_ERROR, NO_MEMORY = MATIO_E_OUT_OF_MEMORY };

static int read_object(hid_t object, const struct mat_field *field, matvar_t **result);

/* Closes an object, attribute, type, space or list, and ignores one that failed to open. */
static void release(hid_t id) {
    if (id >= 0)
        H5Idec_ref(id);
}

bool mat_hdf5_read_values(int64_t dataset, int64_t type, int64_t room, void *values) {
    hid_t storage = H5Dget_create_plist(dataset);
    bool is_inside = H5Pget_external_count(storage) == 0 && H5Pget_layout(storage) != H5D_VIRTUAL;
    release(storage);
    return is_inside && H5Dread(dataset, type, room, H5S_ALL, H5P_DEFAULT, values) >= 0;
}

static bool has_class(hid_t object, const char *name) {
    char found[16] = "";
    hid_t attribute = H5Aopen(object, "MATLAB_class", H5P_DEFAULT), text = H5Tcopy(H5T_C_S1);
    hid_t space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == 1 && H5Tset_size(text, sizeof found) >= 0 &&
                H5Aread(attribute, text, found) >= 0;
    release(space);
    release(text);
    release(attribute);
    return read && strcmp(found, name) == 0;
}

/* HDF5 lists dimensions in the opposite order. An empty array holds its dimensions as values. */
static int read_dimensions(hid_t dataset, matvar_t *variable, size_t *count) {
    hsize_t dims[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    release(space);
    if (rank < 1)
        return DAMAGED;
    bool empty = H5Aexists(dataset, "MATLAB_empty") > 0;
    variable->rank = rank;
    *count = 1;
    for (int d = 0; d < rank; d++) {
        variable->dims[d] = empty ? 0 : dims[rank - 1 - d];
        if (__builtin_mul_overflow(*count, variable->dims[d], count))
            return DAMAGED;
    }
    return 0;
}

/* Returns the type to read it as, or a negative one for what is neither text nor real numbers. */
static hid_t classify(hid_t dataset, matvar_t *variable) {
    hid_t stored = H5Dget_type(dataset);
    H5T_class_t kind = H5Tget_class(stored);
    size_t size = H5Tget_size(stored);
    release(stored);
    if (kind == H5T_INTEGER && has_class(dataset, "char")) {
        variable->class_type = MAT_C_CHAR;
        return size == 1 ? H5T_NATIVE_UINT8 : H5T_NATIVE_UINT16;
    }
    if (kind == H5T_INTEGER) {
        variable->class_type = MAT_C_INT64;
        variable->data_type = MAT_T_INT64;
        return H5T_NATIVE_INT64;
    }
    bool single = size == sizeof(float) && has_class(dataset, "single");
    if (kind != H5T_FLOAT || !(single || has_class(dataset, "double")))
        return -1;
    variable->class_type = single ? MAT_C_SINGLE : MAT_C_DOUBLE;
    variable->data_type = single ? MAT_T_SINGLE : MAT_T_DOUBLE;
    return single ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

static int read_array(hid_t dataset, bool is_whole, matvar_t *variable) {
    size_t count;
    int error = read_dimensions(dataset, variable, &count);
    hid_t type = classify(dataset, variable);
    if (error || type < 0 || count == 0 ||
        (count > 1 && variable->class_type != MAT_C_CHAR && !is_whole))
        return error;
    variable->data_size = (int)H5Tget_size(type);
    variable->data = calloc(count, H5Tget_size(type));
    if (!variable->data)
        return NO_MEMORY;
    variable->nbytes = count * H5Tget_size(type);
    return mat_hdf5_read_values(dataset, type, H5S_ALL, variable->data) ? 0 : DAMAGED;
}

static int read_link(hid_t group, const struct mat_field *field, matvar_t **result) {
    htri_t exists = H5Lexists(group, field->name, H5P_DEFAULT);
    if (exists <= 0)
        return exists < 0 ? DAMAGED : 0;
    return read_object(H5Oopen(group, field->name, H5P_DEFAULT), field, result);
}

static int read_references(hid_t group, const struct mat_field *field, size_t count,
                           matvar_t **results) {
    htri_t exists = H5Lexists(group, field->name, H5P_DEFAULT);
    if (exists <= 0)
        return exists < 0 ? DAMAGED : 0;
    hobj_ref_t *references = calloc(count, sizeof *references);
    if (!references)
        return NO_MEMORY;
    hid_t dataset = H5Dopen2(group, field->name, H5P_DEFAULT);
    hid_t room = H5Screate_simple(1, &(hsize_t){count}, NULL);
    int error = mat_hdf5_read_values(dataset, H5T_STD_REF_OBJ, room, references) ? 0 : DAMAGED;
    for (size_t i = 0; !error && i < count; i++)
        error = read_object(H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &references[i]),
                            field, &results[i]);
    release(room);
    release(dataset);
    free(references);
    return error;
}

static int read_struct(hid_t group, const struct mat_field *members, matvar_t *variable) {
    size_t count = 1;
    hid_t first = H5Oopen_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_NATIVE, 0, H5P_DEFAULT);
    bool is_array = H5Iget_type(first) == H5I_DATASET && H5Aexists(first, "MATLAB_class") == 0;
    int error = is_array ? read_dimensions(first, variable, &count) : 0;
    release(first);
    if (error || count == 0)
        return error;
    variable->class_type = MAT_C_STRUCT;
    variable->data_size = sizeof(matvar_t *);
    for (size_t f = 0; !error && members[f].name; f++) {
        matvar_t **values = calloc(count, sizeof(matvar_t *));
        if (!values || Mat_VarAddStructField(variable, members[f].name) != 0) {
            free(values);
            return NO_MEMORY;
        }
        error = is_array ? read_references(group, &members[f], count, values)
                         : read_link(group, &members[f], values);
        for (size_t i = 0; i < count; i++)
            if (values[i])
                Mat_VarSetStructFieldByIndex(variable, f, i, values[i]);
        free(values);
    }
    return error;
}

/* Closes the object. Whatever is of no use here, such as a cell array, is left without a class. */
static int read_object(hid_t object, const struct mat_field *field, matvar_t **result) {
    if (object < 0)
        return DAMAGED;
    matvar_t *variable = *result = Mat_VarCalloc();
    int error = NO_MEMORY;
    if (variable && (variable->dims = calloc(H5S_MAX_RANK, sizeof *variable->dims))) {
        variable->rank = 1;
        variable->dims[0] = 1;
        error = H5Iget_type(object) == H5I_DATASET
                    ? read_array(object, field->is_read_whole, variable)
                : field->members ? read_struct(object, field->members, variable)
                                 : 0;
    }
    release(object);
    return error;
}

/* Without a lock, which some cluster file systems refuse and which reading does not need. */
int64_t mat_hdf5_open(const char *path) {
    if (H5Lis_registered(H5L_TYPE_EXTERNAL) > 0)
        H5Lunregister(H5L_TYPE_EXTERNAL); /* links into other files then lead nowhere */
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
    H5Pset_file_locking(access, false, true);
#endif
    hid_t file = H5Fopen(os_path_for_libraries(path), H5F_ACC_RDONLY, access);
    release(access);
    return file;
}

int mat_hdf5_read(struct context *cx, const char *path, const struct mat_field *wanted,
                  matvar_t *variables) {
    hid_t file = mat_hdf5_open(path);
    int error = file < 0 ? MATIO_E_FILESYSTEM_COULD_NOT_OPEN : 0;
    for (; !error && wanted->name; wanted++) {
        matvar_t *variable = NULL;
        error = read_link(file, wanted, &variable);
        if (variable)
            mat_put(cx, variables, wanted->name, 0, variable);
    }
    release(file);
    return error;
}
