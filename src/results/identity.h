/* Whether results belong to a recording. */
#ifndef CUDAICA_RESULTS_IDENTITY_H
#define CUDAICA_RESULTS_IDENTITY_H

#include "results/results.h"
#include "results/selection.h"

/* Takes a selection with its recording, pieces and path, and gives it the results' channels in
 * their order. Refuses a recording that lacks one of them or has it dead and, unless `force`,
 * another recording than theirs. The results then have their maps. It reads a bounded part of the
 * samples, unless the results are from before release 0.3. */
enum status results_bind(struct context *cx, struct results *results, struct selection *selection,
                         bool force);

#endif
