/* The names of a recording's files. */
#ifndef CUDAICA_PATHS_H
#define CUDAICA_PATHS_H

#include "base/context.h"

/* Starts as all zeros. Running out of memory shows in the context. */
struct paths {
    const char **items;
    int64_t count;
};

/* Ignores a null path. */
void paths_add(struct context *cx, struct paths *paths, const char *path);

/* An extension includes its dot, and matches in any letter case. */
bool path_has_extension(const char *path, const char *extension);
const char *path_with_extension(struct context *cx, const char *path, const char *extension);

/* The file `name` in the folder of `path`. A folder within the name, which may be a Windows one,
 * is dropped. */
const char *path_beside(struct context *cx, const char *path, const char *name);

/* True also for a link whose target is missing, so that reading it can say so. */
bool path_is_listed(const char *path);

/* Makes each folder that leads to the file. Other processes may be making them too. */
enum status path_make_folders(struct context *cx, const char *path);

/* False if either is null or missing. */
bool paths_are_one_file(const char *one, const char *other);

#endif
