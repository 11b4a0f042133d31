/* The samples that are described: those that were trained on, at the recording's full rate, laid
 * end to end as rows. */
#ifndef CUDAICA_DESCRIBE_TIMELINE_H
#define CUDAICA_DESCRIBE_TIMELINE_H

#include "core/data.h"
#include "core/describe/signals.h"

struct timeline {
    const struct data *recording;
    const struct kept_stretch *stretches; /* at least one */
    int64_t stretch_count, rows;
    double rate; /* 0 if unknown */
};

/* How many rows come before that sample of the recording. */
int64_t timeline_row(const struct timeline *timeline, int64_t sample);

/* These leave a lack of memory in the context. */

/* The unbroken stretches, cut to at most `longest` rows. */
struct sample_ranges timeline_stretches(struct context *cx, const struct timeline *timeline,
                                        int64_t longest);

/* Windows that overlap by half: window j of each range starts ceil(j * length / 2) into it. With
 * `in_pairs`, as ICLabel has them, they cover only the range's whole multiples of the length. */
struct windows windows_over(struct context *cx, struct sample_ranges ranges, int length,
                            bool in_pairs);

/* For the frequencies first_bin / period, (first_bin + 1) / period... in cycles per sample. The
 * taper is a raised cosine: `pedestal` at both ends of a cycle of `taper_period` samples, and 1 in
 * the middle of the window. */
struct fourier_shape {
    int first_bin, bins, period, taper_period;
    double pedestal;
};

/* Also gives the sum of the taper's squares. */
struct fourier_plan fourier_plan_for(struct context *cx, struct windows windows,
                                     struct fourier_shape shape, double *taper_squares);
struct lag_plan lag_plan_for(struct context *cx, struct windows windows, int lags);

/* The plan for `rows` rows from `first` on, numbered from 0. Windows that cross its ends go. */
struct signal_plan signal_plan_part(struct context *cx, const struct signal_plan *whole,
                                    int64_t all_rows, int64_t first, int64_t rows);

#endif
