/* Power spectra by Welch's method, from Hann windows of about a second that overlap by half. */
#ifndef CUDAICA_REPORT_SPECTRUM_H
#define CUDAICA_REPORT_SPECTRUM_H

#include "report/measures/timeline.h"

enum { MOST_BINS = 129 };

struct spectrum_plan {
    int window;  /* in samples; 0 where no stretch is long enough */
    int bins;    /* from 0 Hz; those above 100 Hz are not kept */
    double step; /* between bins: in Hz, or cycles per sample where the rate is unknown */
    float *taper;
    struct spectrum_scratch *scratch; /* one per worker */
};

enum status spectrum_plan(struct context *cx, const struct timeline *timeline, int workers,
                          struct spectrum_plan *plan);

/* Starts as all zeros. */
struct spectrum_estimate {
    double density[MOST_BINS];  /* the power per unit of frequency, over the samples kept */
    double error_db[MOST_BINS]; /* its standard error, from how the windows differ */
};

void spectrum_measure(const struct spectrum_plan *plan, const struct timeline *timeline, int worker,
                      const float *signal, struct spectrum_estimate *estimate);

/* What tells kinds of source apart. A figure is NaN where its frequencies were not measured. */
struct spectral_figures {
    double slow_share;           /* of the variance, below 5 Hz */
    double fast_db;              /* the level at 25 to 45 Hz over that at 5 to 15 Hz */
    double line_hz, line_share;  /* of the variance, in a peak at 50 or 60 Hz */
    double rhythm_hz, rhythm_db; /* the highest peak at 7 to 14 Hz, over its flanks */
    double rhythm_error_db;
};

/* For a signal of variance 1. */
struct spectral_figures spectrum_figures(const struct spectrum_plan *plan, double sample_rate,
                                         const struct spectrum_estimate *estimate);

#endif
