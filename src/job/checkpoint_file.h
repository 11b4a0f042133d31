/* The bytes of a checkpoint; doc/studies.md defines them. */
#ifndef CUDAICA_CHECKPOINT_FILE_H
#define CUDAICA_CHECKPOINT_FILE_H

#include "job/checkpoint.h"

#include <jansson.h>

struct checkpoint_part {
    const char *name;
    void *data;
    size_t bytes;
};

struct checkpoint_file {
    json_t *header; /* null if there is no such file; the caller releases it */
    const char *payload;
    size_t payload_bytes, parts_taken;
};

enum status checkpoint_file_read(struct context *cx, const char *path,
                                 struct checkpoint_file *file);

/* The next part, unaligned, or null if it has another name. */
const void *checkpoint_file_take(struct checkpoint_file *file, const char *name, size_t *bytes);

/* Adds the list of parts to the header. */
enum status checkpoint_file_write(struct context *cx, const char *path, json_t *header,
                                  const struct checkpoint_part *parts, size_t count);

/* Fails with the file's name, the reason given and the cure. */
enum status checkpoint_refuse(struct context *cx, const char *path, const char *reason);

#endif
