/* A job in the library's terms. */
#ifndef CUDAICA_JOB_LIBRARY_H
#define CUDAICA_JOB_LIBRARY_H

#include "job/job.h"

/* An option's value; its default while it is not set. */
const char *job_option(const struct job *job, const char *name);

/* Changes an option, and leaves it as given or not given. */
enum status job_change_option(struct context *cx, struct job *job, const char *name,
                              const char *text);

/* Further starts, or bootstraps. Progress and checkpoints then count runs, not passes. */
bool job_has_several_runs(const struct job *job);

/* A card's number, or a CUDAICA_DEVICE_ value. */
int job_device(const struct job *job);

/* New options for the library, which the caller frees whatever this returns. */
enum status job_library_options(struct context *cx, const struct job *job,
                                cudaica_options **options);

/* The same, for the recording's shape. */
enum status job_library_data(struct context *cx, const struct recording *recording,
                             cudaica_data **data);

/* Takes the library's failure, if it is one, into the context. */
enum status from_library(struct context *cx, cudaica_status status);

/* Gives the job the options that the library makes of its own, for these data or, if they are null,
 * for any. The caller frees the result whatever this returns. */
enum status job_resolve(struct context *cx, struct job *job, const cudaica_data *data,
                        cudaica_result **resolved);

/* The card that the job would take among those described, or CUDAICA_DEVICE_CPU. */
enum status job_choose_device(struct context *cx, const struct job *job,
                              const cudaica_result *devices, int *device);

/* Its texts are the description's. */
struct card {
    const char *name;    /* null if it was not tried */
    const char *problem; /* null if it is usable */
    int64_t free_bytes;
    bool answers; /* though it may be busy or full */
};

struct card card_read(struct context *cx, const cudaica_result *devices, int number);

#endif
