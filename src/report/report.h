/* The account of a run, for programs and for people; doc/files.md describes both forms. */
#ifndef CUDAICA_REPORT_H
#define CUDAICA_REPORT_H

#include "formats/recording.h"
#include "report/components.h"
#include "results/selection.h"

#include <stdio.h>

struct reported_setting {
    const char *name;
    const char *text; /* null if it is not set, or has no effect on this job */
    const char *type; /* as setting_type_name */
};

struct reported_run {
    const char *file;
    int64_t samples;
    uint32_t checksum;
    double probes[PROBE_COUNT];
};

/* The result's quality and description must be there. The warnings are the context's. */
struct report {
    const struct recording *recording; /* show the paths below, and not its own */
    struct reported_run *runs;
    const char *samples_file;
    struct paths files;
    bool starts_in_working_folder; /* paths do; or else in the report's own */
    const char *stamp;
    uint32_t checksum, output_checksum;
    const struct reported_setting *settings; /* ends with a null name */
    bool writes_doubles;
    const struct fit *result;
    const char *stem; /* as `cudaica apply` takes it; null if the outputs share none */

    /* Left to report_complete. */
    struct components components;
    bool *chosen;              /* for removal: those that the library suggests */
    const char *apply_command; /* null without a stem */

    const char *json; /* once it has been composed */
};

/* Comes before either form is written. */
enum status report_complete(struct context *cx, struct report *report);

/* The numbers of the chosen components, after `before`; empty for none, or for lack of memory. */
const char *report_list_chosen(struct context *cx, const struct report *report, const char *before,
                               const char *between);

/* Errors of writing are left in the stream. The page comes first, since the JSON is composed
 * meanwhile if it is wanted too. */
enum status report_write_html(struct context *cx, struct report *report, bool json_is_wanted,
                              FILE *stream);
enum status report_write_json(struct context *cx, const struct report *report, FILE *stream);

/* For those two. The text is null for lack of memory. */
enum status report_compose_page(struct context *cx, const struct report *report, FILE *stream);
const char *report_compose_json(struct context *cx, const struct report *report);

#endif
