/* Power spectra by Welch's method, from Hann windows of about a second that overlap by half. */
#ifndef CUDAICA_DESCRIBE_SPECTRUM_H
#define CUDAICA_DESCRIBE_SPECTRUM_H

#include "core/describe/timeline.h"

enum { MOST_BINS = 129 };

struct spectrum_plan {
    int window;  /* in samples; 0 where no stretch is long enough */
    double step; /* between bins: in Hz, or cycles per sample where the rate is unknown */
    double taper_squares;
    struct fourier_plan fourier; /* its bins start at 0 Hz, and end by 100 Hz */
};

/* A lack of memory is left in the context. */
struct spectrum_plan spectrum_plan(struct context *cx, const struct timeline *timeline);

struct spectrum_estimate {
    double density[MOST_BINS];  /* the share of the variance per unit of frequency */
    double error_db[MOST_BINS]; /* its standard error, from how the windows differ */
};

/* From the `powers` of signal_sums, over that many windows of a signal with that variance. */
void spectrum_estimate(const struct spectrum_plan *plan, const double *sums_and_squares,
                       double windows, double variance, struct spectrum_estimate *estimate);

/* What tells kinds of source apart. A figure is NaN where its frequencies were not measured. */
struct spectral_figures {
    double slow_share;           /* of the variance, below 5 Hz */
    double fast_db;              /* the level at 25 to 45 Hz over that at 5 to 15 Hz */
    double line_hz, line_share;  /* of the variance, in a peak at 50 or 60 Hz */
    double rhythm_hz, rhythm_db; /* the highest peak at 7 to 14 Hz, over its flanks */
    double rhythm_error_db;
};

struct spectral_figures spectrum_figures(const struct spectrum_plan *plan, double sample_rate,
                                         const struct spectrum_estimate *estimate);

#endif
