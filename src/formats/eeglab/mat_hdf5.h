/* Chosen variables of a MAT-file of version 7.3, which is HDF5, in matio's form. */
#ifndef CUDAICA_MAT_HDF5_H
#define CUDAICA_MAT_HDF5_H

#include <matio.h>
#include <stdbool.h>
#include <stdint.h>

/* A list of these ends with a null name. */
struct mat_field {
    const char *name;
    const struct mat_field *members; /* those to read, if it is a struct */
    bool is_read_whole;              /* even if it is an array */
};

/* Sets variables[i], which the caller frees, if the file has wanted[i]. An array of several numbers
 * gets its class and dimensions alone, unless `with_arrays` or it is read whole. Returns one of
 * matio's errors. */
int mat_hdf5_read(const char *path, const struct mat_field *wanted, bool with_arrays,
                  matvar_t **variables);

/* For reading. Returns an hid_t, which is negative on failure. */
int64_t mat_hdf5_open(const char *path);

/* H5Dread of a whole dataset, which fails if its values are in another file. MATLAB writes no such
 * thing, and a stranger's set could use it to copy a private file into the cleaned one. */
bool mat_hdf5_read_values(int64_t dataset, int64_t type, int64_t room, void *values);

#endif
