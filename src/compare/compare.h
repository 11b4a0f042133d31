/* `cudaica compare`: two stored decompositions, on one recording. doc/solvers.md describes it. */
#ifndef CUDAICA_COMPARE_H
#define CUDAICA_COMPARE_H

#include "job/job.h"

#include <stdio.h>

#define COMPARE_USAGE "cudaica compare A B [RECORDING]... [--json]"

struct compare_request {
    const char *names[2]; /* each a stem, a file under it, or WEIGHTS,SPHERE */
    bool as_json;
};

/* The job holds what the user said of the recording. The results' reports supply the rest. */
enum status compare_run(struct context *cx, const struct compare_request *request, struct job *job,
                        FILE *stream);

#endif
