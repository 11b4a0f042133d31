/* One look at every value: each channel's extremes and mean. */
#ifndef CUDAICA_CORE_SCAN_H
#define CUDAICA_CORE_SCAN_H

#include "core/data.h"

/* The arrays have an entry for each channel, and mean nothing if a value is not finite. */
struct scan {
    int64_t channels, samples;
    double *least, *most;
    double *mean;  /* that of a constant is exact */
    uint64_t bits; /* those that any value has, as a double */
    bool has_non_finite;
};

/* A scan of no samples. Rows are added to it. */
enum status scan_open(struct context *cx, int64_t channels, struct scan *scan);
void scan_add(struct scan *scan, const struct scan *more);

/* Adds the rows from `first` up to `end`, which must be in host memory. */
enum status scan_on_host(struct context *cx, const struct data *data, int64_t first, int64_t end,
                         struct scan *scan);

/* The relative error to allow for in a stored value. */
double scan_rounding(const struct scan *scan);

#endif
