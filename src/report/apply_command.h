/* The `cudaica apply` that a user copies into a shell. */
#ifndef CUDAICA_REPORT_APPLY_COMMAND_H
#define CUDAICA_REPORT_APPLY_COMMAND_H

#include "report/report.h"

#define APPLY_REMOVE " --remove "

/* One line, or one for each run where runs share a name. `removal` stands in it as it is:
 * APPLY_REMOVE and a list, or nothing. It is valid UTF-8 whatever the names hold. Null if memory is
 * lacking. */
char *apply_command(struct context *cx, const struct report *report, const char *removal);

#endif
