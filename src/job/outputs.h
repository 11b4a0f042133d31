/* The result files; doc/files.md defines them. */
#ifndef CUDAICA_OUTPUTS_H
#define CUDAICA_OUTPUTS_H

#include "job/job.h"
#include "job/reading.h"
#include "report/fit.h"

/* Refuses, before any training, an output that cannot be written or would replace an input or
 * another output. Without `force`, files that nobody named must be this recording's results. */
enum status outputs_check(struct context *cx, const struct job *job,
                          const struct recording *recording);

/* Checks that last rule again, just before the files are replaced. A batch's job whose own results
 * have been changed moves them aside. */
enum status outputs_make_way(struct context *cx, const struct job *job,
                             const struct recording *recording);

/* Where the maps go, or null. Without a MixingFile they go beside the weights, if there is a
 * report, if earlier maps lie there, or if pinv would get them wrong, which this also says. */
const char *outputs_place_maps(struct context *cx, const struct job *job, const struct fit *result);

/* Writes every file that the job names, or none. The dataset gives the activations. */
enum status outputs_write(struct context *cx, const struct job *asked,
                          const struct recording *recording, const struct reading *reading,
                          const struct fit *result, const cudaica_dataset *dataset);

#endif
