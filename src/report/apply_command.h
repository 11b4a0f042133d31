/* The `cudaica apply` that a user copies into a shell. */
#ifndef CUDAICA_REPORT_APPLY_COMMAND_H
#define CUDAICA_REPORT_APPLY_COMMAND_H

#include "report/report.h"

/* A line for each run, which removes the components that are chosen. It is valid
 * UTF-8 whatever the names hold. Null if memory is lacking. */
const char *apply_command(struct context *cx, const struct report *report);

#endif
