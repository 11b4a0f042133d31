/* The part of the page that suggests components, and gives the commands that remove those ticked.
 */
#ifndef CUDAICA_REPORT_CHOOSING_HTML_H
#define CUDAICA_REPORT_CHOOSING_HTML_H

#include "report/html.h"
#include "report/report.h"

/* Rewrites the commands when a box is ticked. */
extern const struct html_script choosing_script;

void choosing_write_html(struct context *cx, const struct report *report, FILE *page);

/* A component may have several boxes, which stay in step. The caption is markup. */
void choosing_put_box(FILE *page, const struct report *report, int64_t component,
                      const char *caption);

#endif
