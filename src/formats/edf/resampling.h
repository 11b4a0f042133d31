/* The signals of an EDF file that have another rate than the EEG. */
#ifndef CUDAICA_EDF_RESAMPLING_H
#define CUDAICA_EDF_RESAMPLING_H

#include "formats/recording.h"

/* Gives each of the signals at the input's rate, in memory of the context. As in MNE-Python, the
 * whole signal is resampled through its spectrum, and a trigger holds its last value. */
enum status edf_resample(struct context *cx, const struct input *input,
                         const struct other_rate *const *signals, int64_t count, float **values);

#endif
