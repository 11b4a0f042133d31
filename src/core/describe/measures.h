/* What is measured of each component, for choosing among them. */
#ifndef CUDAICA_DESCRIBE_MEASURES_H
#define CUDAICA_DESCRIBE_MEASURES_H

#include "core/describe/map_shape.h"
#include "core/describe/pulse.h"
#include "core/describe/references.h"
#include "core/describe/spectrum.h"
#include "core/describe/time_course.h"

/* Of the activation as it was trained on, scaled to a variance of 1. */
struct component_measures {
    double variance_share;
    struct spectrum_estimate spectrum;
    struct spectral_figures spectral;
    struct pulse pulse;
    struct map_shape map;
    double correlation[MOST_REFERENCES];
    double variance_over_time[MOST_PARTS]; /* NaN for a part that was left out of training */
    struct excerpt excerpt;
};

#endif
