/* The options `starts` and `bootstraps`: many runs on one dataset, several at once. */
#ifndef CUDAICA_API_ENSEMBLE_H
#define CUDAICA_API_ENSEMBLE_H

#include "api/decompose.h"

/* Stands in for the solver's `train`, without using the training's trainer. It leaves the best
 * start as what was trained, and fills in the result's `repetition` and `device_bytes`.
 * `trainer_bytes` is what a single run's trainer takes on the device. */
enum status ensemble_train(const struct training *training, const struct preparation *prepared,
                           int64_t trainer_bytes, struct decomposition *result);

#endif
