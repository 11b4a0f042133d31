/* The page's section on the densities that a solver has learned. */
#ifndef CUDAICA_REPORT_DENSITIES_H
#define CUDAICA_REPORT_DENSITIES_H

#include "base/context.h"
#include "report/fit.h"

#include <stdio.h>

/* The log-likelihood, its history, and each density over its histogram. It writes nothing for a
 * result without densities, and leaves a lack of memory in the context. */
void densities_write_html(struct context *cx, FILE *page, const struct fit *result);

#endif
