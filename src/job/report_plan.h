/* What a job tells its report. People pass reports on, so no path in one is absolute. */
#ifndef CUDAICA_JOB_REPORT_PLAN_H
#define CUDAICA_JOB_REPORT_PLAN_H

#include "job/job.h"
#include "job/reading.h"
#include "report/report.h"

/* Also makes the paths in the context's warnings relative. */
enum status report_plan(struct context *cx, const struct job *job,
                        const struct recording *recording, const struct reading *reading,
                        const struct fit *result, struct report *report);

#endif
