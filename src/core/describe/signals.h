/* What a back end measures of the components' activations. It holds a few components at a time, as
 * floats over all of a trainer's rows, and a plan says which rows go into each sum. */
#ifndef CUDAICA_DESCRIBE_SIGNALS_H
#define CUDAICA_DESCRIBE_SIGNALS_H

#include "base/status.h"
#include "core/describe/beats.h"

enum { MOST_REFERENCES = 8 };

struct windows {
    const int64_t *starts; /* rows, rising */
    int64_t count;
    int length;
};

/* The power of each window at a few frequencies, under a symmetric taper. The window is folded
 * about its middle: the sums of its two halves meet the cosines, and their differences the sines.
 */
struct fourier_plan {
    struct windows windows;
    int bins;
    const float *cosines, *sines; /* folded_length x bins, tapered */
};

HOST_AND_DEVICE static inline int folded_length(int length) {
    return (length + 1) / 2;
}

/* Sums of s(t) s(t + lag) within each window, by way of their spectra. */
struct lag_plan {
    struct windows windows;
    int lags;              /* from 0 */
    int log_size;          /* of the FFT, which is at least the length plus the lags */
    const float *twiddles; /* pair h + j is exp(-i pi j / h), for h = 1, 2, 4... and j < h */
};

/* Any list may be empty. */
struct signal_plan {
    struct sample_ranges ranges;
    const float *references; /* reference_count x rows */
    int reference_count;
    struct fourier_plan mean_spectrum, median_spectrum;
    struct lag_plan lagged;
    struct sample_ranges beat_ranges;
    struct beat_rule beat_rule;
};

/* Each has a row for each component in hand, which is left alone if its list is empty. */
struct signal_sums {
    double *products; /* for each range: with itself, then with each reference */
    double *powers;   /* for each bin of the mean spectrum: the sum, and the sum of squares */
    double *medians;  /* for each bin of the median spectrum */
    double *lags;
    struct beat_tally *beats;
};

struct signals;

struct signal_ops {
    /* Takes in hand the components that `count` rows of weights give. */
    enum status (*measure)(struct signals *self, const double *weights, int count,
                           const struct signal_sums *sums);
    /* Copies `length` values of one of them. */
    enum status (*fetch)(struct signals *self, int component, int64_t first, int64_t length,
                         float *values);
};

/* The first member of each back end's own structure. It lasts as long as its trainer. */
struct signals {
    const struct signal_ops *ops;
    int most; /* components at once, on which no sum depends */
};

#endif
