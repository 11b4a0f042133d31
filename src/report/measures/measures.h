/* What is measured of each component, for choosing among them; doc/components.md defines it. */
#ifndef CUDAICA_REPORT_MEASURES_H
#define CUDAICA_REPORT_MEASURES_H

#include "report/measures/beats.h"
#include "report/measures/course.h"
#include "report/measures/map_shape.h"
#include "report/measures/references.h"
#include "report/measures/spectrum.h"

/* Of the activation as it was trained on, scaled to a variance of 1. */
struct component_measures {
    struct spectrum_estimate spectrum;
    struct spectral_figures spectral;
    struct beats beats;
    struct course course;
    struct map_shape map;
    double correlation[MOST_REFERENCES];
};

struct measures {
    struct timeline timeline;
    struct references references;
    struct spectrum_plan spectrum;
    struct component_measures *components;
};

/* Belongs between linalg_enter and linalg_leave. No figure depends on the number of threads. */
enum status measures_take(struct context *cx, const struct recording *recording,
                          const struct fit *result, struct measures *measures);

#endif
