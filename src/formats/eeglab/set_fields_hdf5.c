/* Every field of a v7.3 set. matio can read these too, but before release 1.5.24 its time grows
 * with the square of the events; mat_hdf5.c says why, and how structs are stored. */
#include "formats/eeglab/set_fields.h"

#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/mat_hdf5.h"

#include <hdf5.h>
#include <stdlib.h>
#include <string.h>

enum { DAMAGED = MATIO_E_GENERIC_READ_ERROR, CLASS_BYTES = 64 };

struct walk {
    struct context *cx;
    int depth; /* references can form a loop */
    bool damaged;
};

struct shape {
    int rank;
    size_t dims[H5S_MAX_RANK], count;
};

static matvar_t *read_value(struct walk *walk, hid_t object);

static bool going(const struct walk *walk) {
    return !walk->damaged && !walk->cx->arena.exhausted;
}

static void read_class(hid_t object, char name[CLASS_BYTES]) {
    hid_t attribute = H5Aopen(object, "MATLAB_class", H5P_DEFAULT), text = H5Tcopy(H5T_C_S1);
    hid_t space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) != 1 || H5Tset_size(text, CLASS_BYTES) < 0 ||
        H5Aread(attribute, text, name) < 0)
        *name = '\0';
    H5Sclose(space);
    H5Tclose(text);
    H5Aclose(attribute);
}

static struct shape read_shape(struct walk *walk, hid_t dataset) {
    hsize_t dims[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    H5Sclose(space);
    struct shape shape = {rank < 2 ? 2 : rank, {1, 1}, 1};
    walk->damaged |= rank < 0;
    for (int d = 0; d < rank; d++) {
        shape.dims[d] = dims[rank - 1 - d];
        walk->damaged |= __builtin_mul_overflow(shape.count, shape.dims[d], &shape.count);
    }
    walk->damaged |= shape.count > INT32_MAX;
    return shape;
}

/* Into memory that the caller frees. */
static void *read_all(struct walk *walk, hid_t dataset, hid_t type, size_t count) {
    void *values = going(walk) ? calloc(count + 1, H5Tget_size(type)) : NULL;
    walk->cx->arena.exhausted |= !values && !walk->damaged;
    hid_t room = H5Screate_simple(1, &(hsize_t){count}, NULL);
    walk->damaged |= values && !mat_hdf5_read_values(dataset, type, room, values);
    H5Sclose(room);
    return values;
}

/* Puts what the references lead to in every `step`th slot. */
static void follow(struct walk *walk, hid_t dataset, size_t count, matvar_t **slots, size_t step) {
    hobj_ref_t *references = read_all(walk, dataset, H5T_STD_REF_OBJ, count);
    for (size_t i = 0; references && going(walk) && i < count; i++)
        slots[i * step] =
            read_value(walk, H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &references[i]));
    free(references);
}

/* The caller empties whatever has this class. */
static matvar_t *stand_in_for_object(struct walk *walk) {
    matvar_t *value = mat_new_empty(walk->cx);
    if (value)
        value->class_type = MAT_C_OPAQUE;
    return value;
}

static matvar_t *read_array(struct walk *walk, hid_t dataset, const char *class) {
    const struct array_class {
        const char *name;
        enum matio_classes class;
        enum matio_types type;
        hid_t native;
    } classes[] =
        {
            {"double", MAT_C_DOUBLE, MAT_T_DOUBLE, H5T_NATIVE_DOUBLE},
            {"single", MAT_C_SINGLE, MAT_T_SINGLE, H5T_NATIVE_FLOAT},
            {"char", MAT_C_CHAR, MAT_T_UTF16, H5T_NATIVE_UINT16},
            {"cell", MAT_C_CELL, MAT_T_CELL, H5T_STD_REF_OBJ},
            {"logical", MAT_C_UINT8, MAT_T_UINT8, H5T_NATIVE_UINT8},
            {"uint8", MAT_C_UINT8, MAT_T_UINT8, H5T_NATIVE_UINT8},
            {"int8", MAT_C_INT8, MAT_T_INT8, H5T_NATIVE_INT8},
            {"uint16", MAT_C_UINT16, MAT_T_UINT16, H5T_NATIVE_UINT16},
            {"int16", MAT_C_INT16, MAT_T_INT16, H5T_NATIVE_INT16},
            {"uint32", MAT_C_UINT32, MAT_T_UINT32, H5T_NATIVE_UINT32},
            {"int32", MAT_C_INT32, MAT_T_INT32, H5T_NATIVE_INT32},
            {"uint64", MAT_C_UINT64, MAT_T_UINT64, H5T_NATIVE_UINT64},
            {"int64", MAT_C_INT64, MAT_T_INT64, H5T_NATIVE_INT64},
            {0},
        },
      *row = classes;
    while (row->name && strcmp(row->name, class) != 0)
        row++;
    int flags = strcmp(class, "logical") == 0 ? MAT_F_LOGICAL : 0;
    if (H5Aexists(dataset, "MATLAB_empty") > 0)
        return row->name ? Mat_VarCreate(NULL, row->class, row->type, 2, (size_t[]){0, 0}, NULL, 0)
                         : mat_new_empty(walk->cx);
    struct shape shape = read_shape(walk, dataset);
    if (!row->name || walk->damaged)
        return stand_in_for_object(walk);
    if (row->class == MAT_C_CELL) {
        matvar_t *cells =
            Mat_VarCreate(NULL, row->class, row->type, shape.rank, shape.dims, NULL, 0);
        if (cells)
            follow(walk, dataset, shape.count, cells->data, 1);
        return cells;
    }

    hid_t stored = H5Dget_type(dataset);
    bool is_complex = H5Tget_class(stored) == H5T_COMPOUND;
    H5Tclose(stored);
    void *parts[2] = {0};
    for (int p = 0; p < 1 + is_complex; p++) {
        hid_t part = H5Tcreate(H5T_COMPOUND, H5Tget_size(row->native));
        H5Tinsert(part, p ? "imag" : "real", 0, row->native);
        parts[p] = read_all(walk, dataset, is_complex ? part : row->native, shape.count);
        H5Tclose(part);
    }
    matvar_t *value =
        !going(walk)
            ? NULL
            : Mat_VarCreate(NULL, row->class, row->type, shape.rank, shape.dims,
                            is_complex ? &(mat_complex_split_t){parts[0], parts[1]} : parts[0],
                            is_complex ? MAT_F_COMPLEX : flags);
    free(parts[0]);
    free(parts[1]);
    return value;
}

/* In MATLAB's order where the group records one, and else in that of the alphabet. */
static const char **list_fields(struct walk *walk, hid_t group, unsigned *count) {
    H5G_info_t info = {0};
    walk->damaged |= H5Gget_info(group, &info) < 0;
    *count = (unsigned)info.nlinks;
    const char **names = context_alloc(walk->cx, *count + 1, sizeof *names);
    hvl_t *listed = context_alloc(walk->cx, *count + 1, sizeof *listed);
    hid_t attribute = H5Aopen(group, "MATLAB_fields", H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute), type = H5Tvlen_create(H5T_C_S1);
    bool has_order = listed && H5Sget_simple_extent_npoints(space) == *count &&
                     H5Aread(attribute, type, listed) >= 0;
    for (unsigned f = 0; names && f < *count; f++) {
        char name[CLASS_BYTES] = "";
        if (has_order) {
            names[f] = context_format(walk->cx, "%.*s", (int)listed[f].len, (char *)listed[f].p);
            H5free_memory(listed[f].p);
        } else {
            H5Lget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, f, name, sizeof name,
                               H5P_DEFAULT);
            names[f] = context_format(walk->cx, "%s", name);
        }
    }
    H5Tclose(type);
    H5Sclose(space);
    H5Aclose(attribute);
    return going(walk) ? names : NULL;
}

static matvar_t *read_struct(struct walk *walk, hid_t group) {
    unsigned count;
    const char **names = list_fields(walk, group, &count);
    if (!names)
        return NULL;
    hid_t first = count ? H5Oopen(group, names[0], H5P_DEFAULT) : -1;
    bool is_array = H5Iget_type(first) == H5I_DATASET && H5Aexists(first, "MATLAB_class") == 0;
    struct shape shape = is_array ? read_shape(walk, first) : (struct shape){2, {1, 1}, 1};
    H5Oclose(first);
    matvar_t *value = going(walk) ? mat_create_struct(shape.rank, shape.dims, names) : NULL;
    for (unsigned f = 0; value && value->data && going(walk) && f < count; f++) {
        matvar_t **slots = (matvar_t **)value->data + f;
        hid_t field = H5Oopen(group, names[f], H5P_DEFAULT);
        if (is_array) {
            follow(walk, field, shape.count, slots, count);
            H5Oclose(field);
        } else {
            *slots = read_value(walk, field);
        }
    }
    return value;
}

/* Closes the object. */
static matvar_t *read_value(struct walk *walk, hid_t object) {
    char class[CLASS_BYTES];
    matvar_t *value = NULL;
    walk->damaged |= object < 0 || walk->depth == MAT_MAX_DEPTH;
    walk->depth++;
    read_class(object, class);
    if (going(walk))
        value = H5Iget_type(object) == H5I_DATASET ? read_array(walk, object, class)
                : strcmp(class, "struct") == 0     ? read_struct(walk, object)
                                                   : stand_in_for_object(walk);
    walk->cx->arena.exhausted |= !value && !walk->damaged;
    walk->depth--;
    H5Oclose(object);
    return value;
}

int set_fields_load_hdf5(struct context *cx, const char *path, matvar_t *set) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL); /* absent attributes and handles are expected here */
    hid_t file = mat_hdf5_open(path);
    if (file < 0)
        return MATIO_E_FILESYSTEM_COULD_NOT_OPEN;
    hid_t dataset = H5Gopen2(file, "EEG", H5P_DEFAULT);
    if (dataset < 0 && H5Lexists(file, "data", H5P_DEFAULT) <= 0)
        dataset = H5Gopen2(file, "ALLEEG", H5P_DEFAULT);
    if (dataset < 0)
        dataset = H5Gopen2(file, "/", H5P_DEFAULT);
    struct walk walk = {.cx = cx};
    unsigned count;
    const char **names = list_fields(&walk, dataset, &count);
    for (unsigned f = 0; names && going(&walk) && f < count; f++) {
        if (*names[f] == '#' || set_field_is_bulk(names[f])) /* "#refs#" holds the cells */
            continue;
        matvar_t *value = read_value(&walk, H5Oopen(dataset, names[f], H5P_DEFAULT));
        if (value)
            mat_put(cx, set, names[f], 0, value);
    }
    H5Gclose(dataset);
    H5Fclose(file);
    return walk.damaged ? DAMAGED : 0;
}
