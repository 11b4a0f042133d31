/* The parts of a self-contained page: it loads nothing, and runs no script but its own. Errors of
 * writing are left in the stream, and a lack of memory in the context. */
#ifndef CUDAICA_HTML_H
#define CUDAICA_HTML_H

#include "base/context.h"

#include <stdio.h>

/* Any bytes as text, for an element or a quoted attribute. */
void html_text(struct context *cx, FILE *page, const char *text);

/* From the doctype to the title as a heading, with the style sheet. */
void html_begin(struct context *cx, FILE *page, const char *title);

/* Browsers run it only if the digest is the SHA-256 of its text, in base 64. */
struct html_script {
    const char *text, *digest;
};

void html_begin_scripted(struct context *cx, FILE *page, const char *title,
                         const struct html_script *script);
void html_end(FILE *page);

/* The least of 1, 2, 5, 10, 20... times a power of ten at which a span needs few enough ticks. */
enum { MOST_TICKS = 7 };
double html_tick_step(double span);

/* A series, numbered from 1, on a logarithmic scale. Its texts are markup. */
struct html_plot {
    const char *title, *counted;
    const double *values;
    int64_t count;
    int64_t faded_from; /* the index from which points are grey; `count` for none */
    double threshold;   /* drawn as a dashed line, if above 0 */
    const char *threshold_name;
};

void html_plot(FILE *page, const struct html_plot *plot);

#endif
