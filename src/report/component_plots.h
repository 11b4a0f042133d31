/* A component's small plots. They stretch to any width, and their text keeps its size. */
#ifndef CUDAICA_REPORT_COMPONENT_PLOTS_H
#define CUDAICA_REPORT_COMPONENT_PLOTS_H

#include "report/measures/measures.h"

#include <stdio.h>

/* The marks of the stretches left out, once for a page and before its plots. */
void component_plots_define(FILE *page, const struct timeline *timeline);

void plot_spectrum(FILE *page, const struct measures *measures, int64_t component);
void plot_stretch(FILE *page, const struct measures *measures, int64_t component);
void plot_variance(FILE *page, const struct measures *measures, int64_t component);

#endif
