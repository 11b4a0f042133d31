/* Files of floats without a header. `key` names the file's role in messages. */
#ifndef CUDAICA_RAW_FILE_H
#define CUDAICA_RAW_FILE_H

#include "base/context.h"

/* Fails, with the cause, unless the file is there with its content. */
enum status raw_file_size(struct context *cx, const char *key, const char *path, int64_t *bytes);
enum status raw_file_read(struct context *cx, const char *key, const char *path, int64_t offset,
                          int64_t bytes, void *buffer);

#endif
