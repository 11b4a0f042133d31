/* Which samples two decompositions are compared on. */
#ifndef CUDAICA_COMPARE_SETTINGS_H
#define CUDAICA_COMPARE_SETTINGS_H

#include "job/job.h"
#include "results/results.h"

/* Completes the job from the sides' reports, where the user has not spoken. */
enum status settings_complete(struct context *cx, const struct results sides[2], struct job *job);

#endif
