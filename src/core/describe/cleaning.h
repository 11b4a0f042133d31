/* What removing some components does to a recording: how much of the blinks it leaves, and how much
 * of the alpha rhythm. All is measured on samples that are high-passed at 1 Hz. */
#ifndef CUDAICA_DESCRIBE_CLEANING_H
#define CUDAICA_DESCRIBE_CLEANING_H

#include "core/data.h"

#define MOST_BLINK_LEFT 0.25
#define LEAST_ALPHA_LEFT 0.9

/* The channels that are measured: those nearest to Fp1, Fp2, T7, Cz, T8, O1, Oz and O2. */
enum { SITES = 8 };

struct cleaning {
    int64_t components;
    const double *unmixing, *mixing;
    bool *removed;     /* gains the components that are taken for their blinks */
    bool takes_blinks; /* while more than MOST_BLINK_LEFT is left */

    int64_t blinks;
    double *blink_shares;          /* of their mean height, for each component */
    double blink_left, alpha_left; /* NaN without blinks, or without channels there */

    int64_t shown[SITES], shown_count; /* channels; spread evenly where there are no positions */
    int64_t bins;
    double bin_hz;   /* the first bin is at this frequency too */
    double *spectra; /* before and after x bins: the mean of those channels, in uV^2 per Hz */
    int64_t points;
    double excerpt_seconds, point_seconds; /* where it begins, and the step */
    double *excerpt;                       /* before and after x shown_count x points, in uV */
};

/* Takes the first five members, passes over what is marked, and warns of figures past their limits.
 * Of a long recording it reads parts, spread evenly. */
enum status cleaning_measure(struct context *cx, const struct data *given,
                             struct cleaning *cleaning);

#endif
