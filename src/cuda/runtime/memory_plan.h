/* How much device memory a training takes, and whether its samples stay on the device. */
#ifndef CUDAICA_CUDA_RUNTIME_MEMORY_PLAN_H
#define CUDAICA_CUDA_RUNTIME_MEMORY_PLAN_H

#include "core/data.h"
#include "core/options.h"

enum {
    CUBLAS_WORKSPACE_BYTES = 32 << 20,
    SORTED_VALUE_BYTES = 8, /* a key, and the place that it is sorted into */
};

/* No result depends on it. */
struct memory_plan {
    bool streams;           /* the samples stay on the host */
    bool keeps_halves;      /* a copy of them, for Picard's rough sums */
    int64_t segment_bytes;  /* of each of the feed's buffers */
    int64_t sorted_at_once; /* time courses, for the measures of quality; 0 if they are too long */
    int64_t sample_bytes;   /* what maxmemory limits */
    int64_t total_bytes;
};

struct memory_plan plan_memory(const struct options *options, const struct data *shape,
                               int64_t free_bytes);

/* The samples pass through scratch memory in chunks of this many. Sums of products over a chunk are
 * split into that many parts. Both decide the order of the sums. */
int64_t chunk_samples(int64_t channels, int64_t samples);
int chunk_parts(int width, int64_t samples);

#endif
