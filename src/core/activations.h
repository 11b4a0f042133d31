/* Activations and scores from the recording and the final matrices, on the host. Each array holds
 * one sample per row. */
#ifndef CUDAICA_ACTIVATIONS_H
#define CUDAICA_ACTIVATIONS_H

#include "core/data.h"
#include "core/decomposition.h"

/* activations (count x rows) = centred (count x channels) * unmixing' */
void unmix_samples(const double *unmixing, int64_t rows, int64_t channels, const double *centred,
                   int64_t count, double *activations);

/* The score is K tanh(u) + u or, for the logistic rule, tanh(u / 2). */
static inline double score_gain(bool extended) {
    return extended ? 1 : 0.5;
}

/* Adds the bias to `width` activations of each sample, and forms their scores. */
void score_samples(bool extended, const double *signs, const double *bias, int64_t width,
                   int64_t count, double *activations, double *scores);

#endif
