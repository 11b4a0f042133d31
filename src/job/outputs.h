/* The result files; doc/files.md defines them. */
#ifndef CUDAICA_OUTPUTS_H
#define CUDAICA_OUTPUTS_H

#include "job/job.h"
#include "job/reading.h"
#include "report/fit.h"

/* Refuses, before any training, an output that cannot be written or would replace an input or
 * another output, and whatever outputs_check_replacing does unless the job has `force`. */
enum status outputs_check(struct context *cx, const struct job *job,
                          const struct recording *recording);

/* Refuses to replace files that nobody named, unless they are this recording's earlier results. */
enum status outputs_check_replacing(struct context *cx, const struct job *job,
                                    const struct recording *recording);

/* Where the maps go, or null. Without a MixingFile they go beside the weights, if there is a
 * report, if earlier maps lie there, or if pinv would get them wrong, which this also says. */
const char *outputs_place_maps(struct context *cx, const struct job *job, const struct fit *result);

/* Writes every file that the job names, or none. The dataset gives the activations. */
enum status outputs_write(struct context *cx, const struct job *asked,
                          const struct recording *recording, const struct reading *reading,
                          const struct fit *result, const cudaica_dataset *dataset);

#endif
