/* Whether the host can hold a decomposition. */
#ifndef CUDAICA_CORE_HOST_MEMORY_H
#define CUDAICA_CORE_HOST_MEMORY_H

#include "base/allotment.h"
#include "core/data.h"
#include "core/options.h"

/* An estimate of a job's peak. The back end's own copy of the samples takes `copy_element_bytes` of
 * host memory for each value. */
double host_bytes_needed(const struct options *options, const struct data *shape,
                         size_t copy_element_bytes);

/* Refuses a job that the host could not hold. */
enum status check_host_memory(struct context *cx, const struct options *options,
                              const struct data *shape, size_t copy_element_bytes);

/* Refuses a need past an enforced limit, and warns of one past what is free. */
enum status check_allotment(struct context *cx, double needed_bytes,
                            const struct memory_allotment *memory);

#endif
