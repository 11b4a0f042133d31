/* MAT-files of level 5, which MATLAB calls versions 6 and 7, in matio's form. matio's own reader
 * overruns its buffers on crafted files, and takes damaged ones without a word. */
#ifndef CUDAICA_MAT_LEVEL5_H
#define CUDAICA_MAT_LEVEL5_H

#include "formats/eeglab/mat_fields.h"
#include "formats/recording.h"

#include <matio.h>
#include <stdio.h>

enum mat_version { MAT_VERSION_NONE, MAT_VERSION_LEVEL5, MAT_VERSION_HDF5 };
enum status mat_find_version(struct context *cx, const char *path, enum mat_version *version);

/* Puts the wanted variables in the struct `variables`. */
enum status mat_level5_read(struct context *cx, const char *path, const struct mat_field *wanted,
                            matvar_t *variables);

/* The same, and it tries the checksums of the unwanted ones too. `samples_offset` is the place of
 * the values of the variable `data` where they are plain floats, and else 0. */
enum status mat_level5_survey(struct context *cx, const char *path, const struct mat_field *wanted,
                              matvar_t *variables, int64_t *samples_offset);

/* Starts that variable, which matio could only write whole. */
void mat_level5_begin_samples(FILE *stream, const struct input *input, size_t element_bytes);

#endif
