/* A component's small plots. They stretch to any width, and their text keeps its size. */
#ifndef CUDAICA_REPORT_COMPONENT_PLOTS_H
#define CUDAICA_REPORT_COMPONENT_PLOTS_H

#include "report/components.h"
#include "report/time_axis.h"

#include <stdio.h>

/* The marks of the stretches left out, once for a page and before its plots. */
void component_plots_define(FILE *page, const struct time_axis *axis);

void plot_spectrum(FILE *page, const struct components *components, const struct time_axis *axis,
                   int64_t component);
void plot_excerpt(FILE *page, const struct components *components, const struct time_axis *axis,
                  int64_t component);
void plot_variance(FILE *page, const struct components *components, const struct time_axis *axis,
                   int64_t component);

#endif
