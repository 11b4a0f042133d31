/* What `cudaica clean` adds to a recording's page. */
#ifndef CUDAICA_REPORT_CLEANING_HTML_H
#define CUDAICA_REPORT_CLEANING_HTML_H

#include "cudaica.h"
#include "formats/paths.h"

#include <stdio.h>

struct cleaning_outcome {
    int64_t components;
    const char **reasons; /* for each component that is removed; else null */
    bool follows_table, takes_blinks, average_reference;
    const char *table;
    struct paths outputs;
    struct paths interpolated, marked; /* labels */
    struct paths bad_channels;         /* both kinds, in words */
    cudaica_result *figures;           /* of cudaica_measure_cleaning */
    struct paths shown_channels;       /* the labels of its channels */
};

/* Copies a page with this cleaning, and the context's warnings, in place of any earlier one. The
 * page's ticks and commands then name the components that were removed. */
void cleaning_amend_page(struct context *cx, const struct cleaning_outcome *outcome,
                         const char *earlier, FILE *page);

#endif
