/* Whether results belong to a recording. */
#ifndef CUDAICA_APPLY_IDENTITY_H
#define CUDAICA_APPLY_IDENTITY_H

#include "apply/results.h"
#include "apply/samples.h"

/* Refuses the results of another recording, unless `force`. Sets `is_same` if these are the very
 * samples of a file that was decomposed. */
enum status identity_check(struct context *cx, const struct results *results, const char *path,
                           const struct view *view, bool force, bool *is_same);

#endif
