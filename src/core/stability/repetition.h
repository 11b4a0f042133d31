/* What the options `starts` and `bootstraps` add to a decomposition. */
#ifndef CUDAICA_CORE_STABILITY_REPETITION_H
#define CUDAICA_CORE_STABILITY_REPETITION_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros for a single run. */
struct repetition {
    int64_t best_start;      /* from 1 */
    double *log_likelihoods; /* of each start, NaN if it failed; null for a single start */

    int64_t bootstraps, unconverged; /* without those that failed */
    double *weights;                 /* components x components for each, in the training space */
    double *unmixing;                /* components x channels for each */
    double *stability;               /* components; null without bootstraps */
    double median_stability;
    int64_t pieces; /* that were drawn from */
    bool pieces_are_epochs;
};

#endif
