/* The launchers of the kernels that describe components. Every pointer, in the plans too, is to
 * memory that the device can read. */
#ifndef CUDAICA_CUDA_DESCRIBE_KERNELS_H
#define CUDAICA_CUDA_DESCRIBE_KERNELS_H

#include "core/describe/network.h"
#include "core/describe/signals.h"
#include "cuda/runtime/layout.h"

/* The activations of the components in hand. */
struct device_signals {
    float *values; /* count x rows */
    int64_t rows;
    int count;
};

/* The thread blocks that share one signal's lags, and the floats that each needs outside its shared
 * memory. */
struct lag_layout {
    int parts;
    int64_t scratch_floats;
};

BEGIN_C_LINKAGE

/* The weights are width x count. */
cudaError_t launch_unmix(struct device_samples samples, const float *weights,
                         struct device_signals signals, cudaStream_t stream);

/* The powers are count x bins x windows. */
cudaError_t launch_powers(struct device_signals signals, struct fourier_plan plan, float *powers,
                          cudaStream_t stream);

/* These two reduce each of `lists` lists of `length` powers. */
cudaError_t launch_spectrum_sums(const float *powers, int lists, int64_t length,
                                 double *sums_and_squares, cudaStream_t stream);
cudaError_t launch_medians(const float *powers, int lists, int64_t length, double *medians,
                           cudaStream_t stream);

cudaError_t launch_range_products(struct device_signals signals, const struct signal_plan *plan,
                                  double *products, cudaStream_t stream);
cudaError_t launch_beats(struct device_signals signals, const struct signal_plan *plan,
                         struct beat_tally *tallies, cudaStream_t stream);

/* The parts are layout.parts x count x lags. */
struct lag_layout lag_layout_of(const struct lag_plan *plan);
cudaError_t launch_lags(struct device_signals signals, struct lag_plan plan, float *scratch,
                        double *parts, cudaStream_t stream);

cudaError_t launch_layer(struct layer layer, const float *weights, float slope, const float *inputs,
                         int count, float *outputs, cudaStream_t stream);

END_C_LINKAGE

#endif
