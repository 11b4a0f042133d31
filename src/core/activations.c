#include "core/activations.h"

#include "base/vectors.h"

#include <cblas.h>

void unmix_samples(const double *unmixing, int64_t rows, int64_t channels, const double *centred,
                   int64_t count, double *activations) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)rows, (int)channels, 1,
                centred, (int)channels, unmixing, (int)channels, 0, activations, (int)rows);
}

void score_samples(bool extended, const double *signs, const double *bias, int64_t width,
                   int64_t count, double *activations, double *scores) {
    for (int64_t t = 0; t < count; t++)
        for (int64_t k = 0; k < width; k++)
            activations[t * width + k] += bias[k];
    vector_tanh(scores, activations, score_gain(extended), count * width);
    for (int64_t t = 0; t < count && extended; t++)
        for (int64_t k = 0; k < width; k++)
            scores[t * width + k] = signs[k] * scores[t * width + k] + activations[t * width + k];
}
