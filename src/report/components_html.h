/* The part of the page from which a user chooses components; doc/components.md describes it. */
#ifndef CUDAICA_REPORT_COMPONENTS_HTML_H
#define CUDAICA_REPORT_COMPONENTS_HTML_H

#include "report/report.h"

enum status components_write_html(struct context *cx, const struct report *report, FILE *page);

#endif
