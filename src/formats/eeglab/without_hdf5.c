/* In a build that cannot call HDF5 itself, matio reads sets of version 7.3. */
#include "formats/eeglab/mat_hdf5.h"

#include "base/os/files.h"
#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/mat_value.h"
#include "formats/eeglab/set_fields.h"

static int read_values(mat_t *file, matvar_t *variable) {
    bool is_readable = variable->class_type >= MAT_C_CELL && variable->class_type <= MAT_C_UINT64 &&
                       variable->class_type != MAT_C_OBJECT;
    return is_readable ? Mat_VarReadDataAll(file, variable) : 0;
}

static int read_wanted(mat_t *file, matvar_t *variable, const struct mat_field *field) {
    if (!field->members || !mat_is_struct(variable) || mat_count(variable) > 1) {
        bool is_needed = field->is_read_whole || field->members || mat_count(variable) == 1 ||
                         variable->class_type == MAT_C_CHAR;
        return is_needed && mat_count(variable) > 0 ? read_values(file, variable) : 0;
    }
    int error = 0;
    for (const struct mat_field *member = field->members; !error && member->name; member++)
        if (mat_member(variable, member->name, 0))
            error = read_wanted(file, mat_member(variable, member->name, 0), member);
    return error;
}

int mat_hdf5_read(struct context *cx, const char *path, const struct mat_field *wanted,
                  matvar_t *variables) {
    context_log(cx, "Opening a v7.3 set, which can take minutes, as this cudaica was built without "
                    "HDF5");
    mat_t *file = Mat_Open(os_path_for_libraries(path), MAT_ACC_RDONLY);
    if (!file)
        return MATIO_E_FILESYSTEM_COULD_NOT_OPEN;
    int error = 0;
    for (; !error && wanted->name; wanted++) {
        matvar_t *variable = Mat_VarReadInfo(file, wanted->name);
        if (variable) {
            error = read_wanted(file, variable, wanted);
            mat_put(cx, variables, wanted->name, 0, variable);
        }
    }
    Mat_Close(file);
    return error;
}

int set_fields_load_hdf5(struct context *cx, const char *path, matvar_t *set) {
    mat_t *file = Mat_Open(os_path_for_libraries(path), MAT_ACC_RDONLY);
    if (!file)
        return MATIO_E_FILESYSTEM_COULD_NOT_OPEN;
    matvar_t *variables = mat_new_struct(cx, 1);
    for (matvar_t *variable; (variable = Mat_VarReadNextInfo(file));)
        mat_put(cx, variables, context_format(cx, "%s", variable->name), 0, variable);
    set_move_fields(cx, set_find_dataset(variables), set);
    Mat_VarFree(variables);
    int error = 0;
    for (unsigned f = 0; !error && f < Mat_VarGetNumberOfFields(set); f++)
        error = read_values(file, Mat_VarGetStructFieldByIndex(set, f, 0));
    Mat_Close(file);
    return error;
}
