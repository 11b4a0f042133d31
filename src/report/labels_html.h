/* Labels and dipoles on the page. Each function writes nothing for a result that lacks them. */
#ifndef CUDAICA_REPORT_LABELS_HTML_H
#define CUDAICA_REPORT_LABELS_HTML_H

#include "report/components.h"

#include <stdio.h>

/* The kind's name, on its colour. This one is for hints too. */
void put_kind(FILE *page, int kind);

/* The most probable kind, with its probability. */
void labels_put_best(FILE *page, const struct components *components, int64_t component);

/* All the kinds that are not negligible, most probable first. */
void labels_put_all(FILE *page, const struct components *components, int64_t component);

/* Once on a page, and then each dipole seen from above and from the right. */
void dipoles_define(FILE *page, const struct components *components);
void dipole_draw(FILE *page, const struct components *components, int64_t component);

/* Sentences for the methods paragraph. */
void labels_put_method(FILE *page, const struct components *components);

#endif
