/* How well each component of a decomposition recurs in its bootstraps. */
#ifndef CUDAICA_CORE_STABILITY_STABILITY_H
#define CUDAICA_CORE_STABILITY_STABILITY_H

#include "core/dataset.h"
#include "core/decomposition.h"

/* Completes the `repetition` of an ordered result. The trainer is of all the samples, and `asked`
 * is how many bootstraps there should have been. */
enum status stability_measure(struct trainer *trainer, int64_t asked, struct decomposition *result);

#endif
