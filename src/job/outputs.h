/* The result files; doc/files.md defines them. */
#ifndef CUDAICA_OUTPUTS_H
#define CUDAICA_OUTPUTS_H

#include "job/job.h"
#include "report/fit.h"

/* Refuses, before any training, an output that cannot be written or would replace an input or
 * another output. */
enum status outputs_check(struct context *cx, const struct job *job);

/* Writes every file that the job names, or none. The dataset gives the activations. */
enum status outputs_write(struct context *cx, const struct job *job,
                          const struct recording *recording, const struct fit *result,
                          const cudaica_dataset *dataset);

#endif
