/* A job's recording as a source of pieces, and its checksums. While the job's thread starts the
 * GPU, another goes through the file for those, which also brings it into the system's cache. */
#ifndef CUDAICA_JOB_READING_H
#define CUDAICA_JOB_READING_H

#include "cudaica.h"
#include "formats/pieces.h"

#include <pthread.h>

/* Starts as all zeros but for the first two. */
struct reading {
    struct recording recording;
    bool wants_checksums;
    struct pieces *pieces;
    uint32_t checksum, *run_checksums;

    /* The other thread's. */
    struct context cx;
    struct stop jobs_stop;
    pthread_t thread;
    bool is_ahead, is_loading; /* the second while `pieces` is that thread's too */
    _Atomic bool is_unwanted;
    enum status status;
};

/* For cudaica_data_set_reader, with a reading as the user. */
cudaica_read_callback reading_read;

/* May come first. A set that must be loaded whole is loaded only if the host has memory to spare
 * for a job of `needed_bytes`, since that has not been checked yet. */
enum status reading_begin_early(struct reading *reading, struct context *cx, int64_t needed_bytes);

/* After these, the pieces can be read; and the checksums are known, if they are wanted. */
enum status reading_open(struct reading *reading, struct context *cx);
enum status reading_finish_checksums(struct reading *reading, struct context *cx);

/* The status of a step that read pieces. If the file was the cause of its failure, says so. */
enum status reading_explain(const struct reading *reading, struct context *cx, enum status status);

void reading_close(struct reading *reading, struct context *cx);

#endif
