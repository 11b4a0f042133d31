/* The CPU's operations for describing components; see core/describe/signals.h and network.h. */
#ifndef CUDAICA_CPU_DESCRIBE_H
#define CUDAICA_CPU_DESCRIBE_H

#include "core/dataset.h"
#include "core/describe/signals.h"
#include "cpu/arithmetic.h"

enum status cpu_open_signals(struct trainer *self, const struct signal_plan *plan,
                             struct signals **signals);
enum status cpu_run_network(struct trainer *self, const struct network *network,
                            const float *inputs, int64_t count, float *outputs);

/* Adds the bias, and multiplies what is then below zero by the slope. It may work in place. */
void rectify(const float *sums, int64_t cells, int planes, const float *bias, float slope,
             float *outputs);

/* These work on one signal, in scratch memory of as many floats as their partner says. */
int64_t spectrum_scratch(const struct fourier_plan *plan);
void spectrum_sum(const struct fourier_plan *plan, const float *signal, float *scratch,
                  double *sums_and_squares);
void spectrum_median(const struct fourier_plan *plan, const float *signal, float *scratch,
                     double *medians);

int64_t lags_scratch(const struct lag_plan *plan);
void lags_sum(const struct lag_plan *plan, const float *signal, float *scratch, double *sums);

#endif
