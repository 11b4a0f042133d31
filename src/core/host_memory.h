/* Whether the host can hold a decomposition. */
#ifndef CUDAICA_CORE_HOST_MEMORY_H
#define CUDAICA_CORE_HOST_MEMORY_H

#include "base/allotment.h"
#include "core/data.h"
#include "core/options.h"

/* Where the samples are prepared, and then held sphered. */
enum sample_place { SAMPLES_ON_GPU, SAMPLES_STREAMED, SAMPLES_ON_CPU };

/* An estimate of a job's peak. */
double host_bytes_needed(const struct options *options, const struct data *shape,
                         enum sample_place place);

/* Refuses a job that the host could not hold. */
enum status check_host_memory(struct context *cx, const struct options *options,
                              const struct data *shape, enum sample_place place);

/* Refuses a need past an enforced limit, and warns of one past what is free. */
enum status check_allotment(struct context *cx, double needed_bytes,
                            const struct memory_allotment *memory);

#endif
