/* Which samples two decompositions are compared on. */
#ifndef CUDAICA_COMPARE_SETTINGS_H
#define CUDAICA_COMPARE_SETTINGS_H

#include "compare/side.h"
#include "job/job.h"

/* Completes the job from the sides' reports, where the user has not spoken. */
enum status settings_complete(struct context *cx, const struct side sides[2], struct job *job);

/* Refuses a side whose report names other channels than the recording's. */
enum status settings_check_channels(struct context *cx, const struct side *side,
                                    const struct recording *recording);

#endif
