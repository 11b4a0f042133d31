/* Chosen variables of a MAT-file of version 7.3, which is HDF5, in matio's form. */
#ifndef CUDAICA_MAT_HDF5_H
#define CUDAICA_MAT_HDF5_H

#include "base/context.h"
#include "formats/eeglab/mat_fields.h"

#include <matio.h>

/* Puts the wanted variables in the struct `variables`. Returns one of matio's errors. */
int mat_hdf5_read(struct context *cx, const char *path, const struct mat_field *wanted,
                  matvar_t *variables);

/* For reading. Returns an hid_t, which is negative on failure. */
int64_t mat_hdf5_open(const char *path);

/* H5Dread of a whole dataset, which fails if its values are in another file. MATLAB writes no such
 * thing, and a stranger's set could use it to copy a private file into the cleaned one. */
bool mat_hdf5_read_values(int64_t dataset, int64_t type, int64_t room, void *values);

#endif
