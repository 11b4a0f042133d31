/* Work on n x n matrices, by strips of rows that threads can share. The strips depend on n alone,
 * and so do the results. A thread gets the same strips each time, and finds them in its cache. */
#ifndef CUDAICA_SOLVERS_STRIPS_H
#define CUDAICA_SOLVERS_STRIPS_H

#include "base/parallel.h"

struct strips {
    int64_t n;
    struct team *team; /* null while the caller works alone */
};

struct strip {
    int64_t n, first_row, end_row;
    int64_t first; /* of its entries */
    int count;
};

typedef double strip_work(const void *shared, struct strip strip);

int strips_count(int64_t n);

/* These run the work on every strip. They return the sum of its results, or the largest, which
 * is NaN if any is. */
double strips_sum(struct strips strips, strip_work *work, const void *shared);
double strips_largest(struct strips strips, strip_work *work, const void *shared);

#endif
