/* Samples, or rows of them, counted from 0. */
#ifndef CUDAICA_BASE_SAMPLE_RANGE_H
#define CUDAICA_BASE_SAMPLE_RANGE_H

#include <stdint.h>

struct sample_range {
    int64_t first, end; /* the end is not among them */
};

/* Ascending, and apart. */
struct sample_ranges {
    struct sample_range *each;
    int64_t count;
};

#endif
