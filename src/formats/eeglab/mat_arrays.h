/* An array in a MAT-file of level 5 is an element that holds elements: its flags, dimensions and
 * name, and then its values. Those of a struct or a cell array are arrays again. */
#ifndef CUDAICA_MAT_ARRAYS_H
#define CUDAICA_MAT_ARRAYS_H

#include "formats/eeglab/mat_elements.h"
#include "formats/eeglab/mat_fields.h"

/* Reads the stream's variable into the struct `variables`, if it is wanted, and then returns its
 * entry in the list. It may stop before the variable's end. One of MATLAB's objects gets its class
 * alone. */
const struct mat_field *mat_read_variable(struct mat_reader *reader, const struct mat_field *wanted,
                                          matvar_t *variables);

#endif
