/* Paths in files that people pass on. They are relative, and never spell the user's name. */
#ifndef CUDAICA_RESULTS_SHARED_PATHS_H
#define CUDAICA_RESULTS_SHARED_PATHS_H

#include "base/context.h"

/* A shell expands these two, and so does path_from_report. */
#define HOME_MARK "~/"
#define USER_MARK "/$USER/"

/* Each returns null only for lack of memory. */

/* The way to `path` from the folder of the file `from`. A path into the home folder from outside it
 * starts with HOME_MARK, and any other folder of the user's name becomes USER_MARK. */
const char *path_shared(struct context *cx, const char *from, const char *path);

/* A message or a name, with each absolute path in it shared likewise. */
const char *text_shared(struct context *cx, const char *from, const char *text);

/* Whether the file lies in the working folder or below it, where a report's paths then start. */
bool path_is_below_here(struct context *cx, const char *path);

/* Where a path in the report leads. `own_name` is the path that the report gives for itself. */
const char *path_from_report(struct context *cx, const char *report, const char *own_name,
                             const char *path);

#endif
