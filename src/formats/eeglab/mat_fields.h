/* Which values to read from a MAT-file, of any version. */
#ifndef CUDAICA_MAT_FIELDS_H
#define CUDAICA_MAT_FIELDS_H

#include <stdbool.h>
#include <string.h>

enum { MAT_MAX_DEPTH = 64 }; /* of structs and cells in each other */

/* A list of these ends with a null name. Text and single numbers are read. Any other array gets its
 * class and dimensions alone, unless it is read whole. In a file of level 5, the null name too can
 * be read whole, and stands for every other. */
struct mat_field {
    const char *name;
    const struct mat_field *members; /* those to read, if it is a struct */
    bool is_read_whole;
    bool is_skipped;
};

/* Null if the name is not wanted. */
static inline const struct mat_field *mat_choose_field(const struct mat_field *list,
                                                       const char *name) {
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    return list->is_skipped || !(list->name || list->is_read_whole) ? NULL : list;
}

#endif
