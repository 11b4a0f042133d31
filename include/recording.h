/* The samples as they were stored, in host memory. */
#ifndef CUDAICA_RECORDING_H
#define CUDAICA_RECORDING_H

#include "job.h"

struct recording {
    int64_t channels, samples;
    size_t element_bytes; /* 4 for float32, 8 for float64 */
    void *values;         /* channel i of sample t is element i + channels * t */
};

/* Finds the shape and the element type without reading the samples, so that a job can be
 * refused before it spends time on them. */
enum status recording_describe(struct context *cx, const struct job *job,
                               struct recording *recording);
enum status recording_read(struct context *cx, const struct job *job, struct recording *recording);

static inline double recording_value(const struct recording *recording, int64_t element) {
    return recording->element_bytes == sizeof(float) ? ((const float *)recording->values)[element]
                                                     : ((const double *)recording->values)[element];
}

#endif
