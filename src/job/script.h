/* The .sc grammar; doc/options.md defines it. */
#ifndef CUDAICA_SCRIPT_H
#define CUDAICA_SCRIPT_H

#include "job/job.h"

#include <stdio.h>

enum { MAX_SCRIPT_BYTES = 1 << 20, MAX_LINE_BYTES = 8192 };

/* These leave alone the keys that the job already has from options. `name` is for messages. */
enum status script_read_file(struct context *cx, struct job *job); /* its `script_file` */
enum status script_read(struct context *cx, struct job *job, FILE *stream, const char *name);
enum status script_parse(struct context *cx, struct job *job, const char *text, size_t bytes,
                         const char *name);

/* Whether most lines of the text, comments aside, are a known key and a value. */
bool script_resembles(const char *text);

#endif
