/* What the page says of starts and bootstraps. Each writes nothing for a job without them. */
#ifndef CUDAICA_REPORT_STABILITY_HTML_H
#define CUDAICA_REPORT_STABILITY_HTML_H

#include "report/fit.h"

#include <stdio.h>

/* Entries of a description list. */
void stability_put_figures(FILE *page, const struct fit *result);
void stability_put_meaning(FILE *page, const struct fit *result);

/* A component's index, between two pieces of markup. */
void stability_put_index(FILE *page, const struct fit *result, int64_t component,
                         const char *before, const char *after);

/* A sentence for a methods section, with a space before it. */
void stability_put_method(FILE *page, const struct fit *result);

#endif
