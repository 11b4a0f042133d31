/* The account of a run, for programs and for people; doc/files.md describes both forms. */
#ifndef CUDAICA_REPORT_H
#define CUDAICA_REPORT_H

#include "formats/recording.h"
#include "report/fit.h"
#include "report/hints.h"

#include <stdio.h>

struct reported_setting {
    const char *name;
    const char *text; /* null if it is not set, or has no effect on this job */
    const char *type; /* as setting_type_name */
};

/* The result's quality must have been measured. The warnings are the context's. */
struct report {
    const char *data_file;
    const struct recording *recording;
    uint32_t checksum;
    const struct reported_setting *settings; /* ends with a null name */
    bool writes_doubles;
    const struct fit *result;
    const char *stem; /* as `cudaica apply` takes it; null if the outputs share none */

    /* Left to report_measure. */
    struct measures measures;
    struct hints *hints;       /* one per component */
    const char *apply_command; /* null without a stem */
    double seconds;            /* that the measures took */
};

/* Comes before either form is written, and between linalg_enter and linalg_leave. */
enum status report_measure(struct context *cx, struct report *report);

/* Errors of writing are left in the stream. */
enum status report_write_json(struct context *cx, const struct report *report, FILE *stream);
enum status report_write_html(struct context *cx, const struct report *report, FILE *stream);

#endif
