/* The account of a run, for programs and for people; doc/report.md describes both forms. */
#ifndef CUDAICA_REPORT_H
#define CUDAICA_REPORT_H

#include "formats/recording.h"
#include "job/run.h"

#include <stdio.h>

/* The result's quality must have been measured. The warnings are the context's. */
struct report {
    const struct job *job;
    const struct recording *recording;
    const struct decomposition *result;
};

/* Errors of writing are left in the stream. */
enum status report_write_json(struct context *cx, const struct report *report, FILE *stream);
enum status report_write_html(struct context *cx, const struct report *report, FILE *stream);

#endif
