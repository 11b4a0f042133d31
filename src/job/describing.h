/* Has the library describe the components, for a job's report and page. */
#ifndef CUDAICA_JOB_DESCRIBING_H
#define CUDAICA_JOB_DESCRIBING_H

#include "cudaica.h"
#include "formats/recording.h"

/* The components are compared with the EOG and ECG channels, whether or not those were decomposed.
 * If they cannot be read, that costs a note and not the job. */
enum status job_describe_components(struct context *cx, const struct recording *recording,
                                    const cudaica_dataset *dataset, const cudaica_options *options,
                                    cudaica_result *result);

#endif
