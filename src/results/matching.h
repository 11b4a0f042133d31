/* Which of a recording's channels are those of the results. */
#ifndef CUDAICA_RESULTS_MATCHING_H
#define CUDAICA_RESULTS_MATCHING_H

#include "results/results.h"

/* Gives the recording's index for each channel of the results. */
enum status channels_match(struct context *cx, const struct results *results, const char *path,
                           const struct input *input, int64_t **indices);

#endif
