/* Samples, rows of them, or other things in a row, counted from 0. */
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

static inline int64_t range_length(struct sample_range range) {
    return range.end - range.first;
}

/* One of so many nearly equal parts. */
static inline struct sample_range range_part(struct sample_range whole, int64_t part,
                                             int64_t parts) {
    return (struct sample_range){whole.first + range_length(whole) * part / parts,
                                 whole.first + range_length(whole) * (part + 1) / parts};
}

/* The piece that starts `done` into the whole; it is empty at the end. */
static inline struct sample_range range_piece(struct sample_range whole, int64_t done,
                                              int64_t most) {
    int64_t first = whole.first + done;
    return (struct sample_range){first, whole.end - first < most ? whole.end : first + most};
}

#endif
