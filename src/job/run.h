/* One job, from its files to its files. */
#ifndef CUDAICA_JOB_RUN_H
#define CUDAICA_JOB_RUN_H

#include "job/job.h"
#include "report/fit.h"

struct watcher {
    void *user;
    void (*begin)(void *user, const struct job *effective, const cudaica_result *so_far);
    void (*pass)(void *user, const cudaica_progress *progress);
    void (*end)(void *user, struct context *cx, const struct fit *result); /* once it is written */
};

/* Runs a job that job_complete accepted, and leaves the effective settings in it. */
enum status job_run(struct context *cx, struct job *job, const struct watcher *watcher);

#endif
