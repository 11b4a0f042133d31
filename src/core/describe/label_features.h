/* What ICLabel sees of a component: an image of its map, its spectrum and its autocorrelation. The
 * network was trained on EEGLAB's, so these keep every quirk of those. */
#ifndef CUDAICA_DESCRIBE_LABEL_FEATURES_H
#define CUDAICA_DESCRIBE_LABEL_FEATURES_H

#include "core/describe/label_model.h"
#include "core/describe/scalp.h"
#include "core/describe/timeline.h"

struct feature_plan {
    const char *refusal; /* why the recording does not suit them; if set, the rest is empty */
    double rate, taper_squares;
    struct fourier_plan spectrum;
    struct lag_plan lagged;
    bool allows_for_overlap; /* of a window with its shifted self */
    int up, down;            /* 100 Hz over the whole rate, in lowest terms */
    double *resampler;       /* the taps of a filter, from its middle on */
};

/* A lack of memory is left in the context. */
struct feature_plan feature_plan(struct context *cx, const struct timeline *timeline);

/* Fills in IMAGE_PIXELS for each component, unless it gives a refusal. */
enum status feature_images(struct context *cx, const struct scalp *scalp, float *images,
                           const char **refusal);

/* From the natural logarithms of the median powers, of a signal in units of that many microvolts.
 */
void feature_spectrum(const struct feature_plan *plan, const double *log_medians, double microvolts,
                      float values[FEATURE_VALUES]);
void feature_autocorrelation(const struct feature_plan *plan, const double *lag_sums,
                             float values[FEATURE_VALUES]);

#endif
