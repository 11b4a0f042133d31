/* The maps of all the components, and a card for each; doc/components.md shows them. */
#ifndef CUDAICA_REPORT_COMPONENTS_HTML_H
#define CUDAICA_REPORT_COMPONENTS_HTML_H

#include "report/report.h"

enum status components_write_html(struct context *cx, const struct report *report, FILE *page);

#endif
