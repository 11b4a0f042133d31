/* One job, from its files to its files. */
#ifndef CUDAICA_JOB_RUN_H
#define CUDAICA_JOB_RUN_H

#include "core/decomposition.h"
#include "job/job.h"

struct watcher {
    void *user;
    void (*begin)(void *user, const struct job *effective, const struct decomposition *so_far);
    void (*pass)(void *user, const struct pass_progress *progress);
};

/* Runs a job that job_complete accepted, from its data file to its outputs, and leaves the
 * effective settings in it. */
enum status job_run(struct context *cx, struct job *job, const struct watcher *watcher,
                    struct decomposition *result);

#endif
