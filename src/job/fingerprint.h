/* The settings and files that decide a job's result, as kept in checkpoints and batch records. */
#ifndef CUDAICA_FINGERPRINT_H
#define CUDAICA_FINGERPRINT_H

#include "job/job.h"

#include <jansson.h>

/* A new object of keys and their values as text. Keys at their default are left out, so that
 * releases with more keys agree with it. A lack of memory is left in the context. */
json_t *fingerprint_of(struct context *cx, const struct job *job);

/* A new string that tells a file's contents; JSON's null if it cannot be read, or after a stop. */
json_t *fingerprint_of_file(struct context *cx, const char *path);

/* A phrase such as "lrate 0.001, not 0.002", or null if the two agree. */
const char *fingerprint_difference(struct context *cx, json_t *stored, json_t *current);

bool fingerprint_agrees(struct context *cx, json_t *stored, const struct job *job);

/* The release that wrote it. A job must follow that release before it is compared. */
enum release fingerprint_release(const json_t *stored);

#endif
