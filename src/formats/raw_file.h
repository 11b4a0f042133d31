/* Files of floats without a header. `key` names the file's role in messages. */
#ifndef CUDAICA_RAW_FILE_H
#define CUDAICA_RAW_FILE_H

#include "base/context.h"
#include "base/os/files.h"

/* Fails, with the cause, unless the file is there with its content. */
enum status raw_file_size(struct context *cx, const char *key, const char *path, int64_t *bytes);
enum status raw_file_read(struct context *cx, const char *key, const char *path, int64_t offset,
                          int64_t bytes, void *buffer);

/* For many small reads. The caller calls os_close. raw_file_read_at may run on any thread,
 * and returns 0 or a failure, which raw_file_check_reading puts into words. */
enum status raw_file_open(struct context *cx, const char *key, const char *path, int *descriptor);
int raw_file_read_at(int descriptor, int64_t offset, int64_t bytes, void *buffer);
enum status raw_file_check_reading(struct context *cx, const char *key, const char *path,
                                   int failure);

#endif
