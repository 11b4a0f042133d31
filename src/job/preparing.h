/* What a job and its recording tell the library about preparing the samples for training. */
#ifndef CUDAICA_JOB_PREPARING_H
#define CUDAICA_JOB_PREPARING_H

#include "job/job.h"

/* Gives the job's srate to an input that has no sample rate of its own. */
enum status job_settle_rate(struct context *cx, const struct job *job, struct input *input);

/* Adds the runs, boundaries, marks and quantisation steps to the data's facts. */
enum status job_describe_breaks_and_marks(struct context *cx, const struct recording *recording,
                                          cudaica_data *data);

/* Takes the channels that the library dropped out of the recording, so that all outputs are as if
 * the key `channels` had left them out. */
enum status job_follow_dropped_channels(struct context *cx, const cudaica_dataset *dataset,
                                        struct recording *recording);

/* A digest of the facts that the job's keys act on, to follow that of the samples. It is empty if
 * they act on none. */
const char *job_fingerprint_facts(struct context *cx, const struct job *job,
                                  const struct recording *recording);

#endif
