/* A recording's samples as raw floats, with the channel varying fastest. */
#ifndef CUDAICA_FLOAT_WRITER_H
#define CUDAICA_FLOAT_WRITER_H

#include "formats/recording.h"
#include "formats/staged_file.h"

/* `element_bytes` is the recording's own, or that of float32. */
enum status floats_write(struct context *cx, const struct recording *recording,
                         size_t element_bytes, struct staged_file *file);

#endif
