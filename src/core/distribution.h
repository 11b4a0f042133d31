/* What the values of one channel or component say, taken in any order. They are held as keys:
 * float32 values recoded so that they sort as integers. */
#ifndef CUDAICA_DISTRIBUTION_H
#define CUDAICA_DISTRIBUTION_H

#include "base/linkage.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* What the functions below find in one time course. */
struct distribution_figures {
    double entropy, kurtosis, balance;
};

enum { BALANCE_QUANTILES = 2048, BALANCE_BISECTIONS = 30 };

HOST_AND_DEVICE static inline uint32_t distribution_key(double value) {
    float narrowed = (float)value;
    uint32_t bits;
    memcpy(&bits, &narrowed, sizeof bits);
    return bits ^ (-(bits >> 31) | 1U << 31);
}

HOST_AND_DEVICE static inline float distribution_value(uint32_t key) {
    uint32_t bits = key ^ (((key >> 31) - 1) | 1U << 31);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

HOST_AND_DEVICE static inline int64_t distribution_spacing(int64_t count) {
    return (int64_t)sqrt((double)count);
}

/* A run of ties that towers over its longer neighbour is of lost or clipped samples. */
HOST_AND_DEVICE static inline bool distribution_run_towers(int64_t run, int64_t neighbour,
                                                           int64_t spacing) {
    return run > 4 * neighbour + spacing;
}

/* The key for one place in a run of ties, which lies between the runs of two other values. */
HOST_AND_DEVICE static inline uint32_t distribution_spread(double below, double value, double above,
                                                           int64_t place, int64_t run) {
    double low = (below + value) / 2, high = (value + above) / 2;
    return distribution_key(low + (high - low) * ((double)place + 0.5) / (double)run);
}

/* In linear time; `keys` is left undefined. */
void distribution_sort(uint32_t *keys, uint32_t *sorted, int64_t count);

/* Where most values are ties, as after rounding to a coarse step, spreads each run of ties evenly
 * over the interval that was rounded to it. */
void distribution_undo_quantising(uint32_t *sorted, int64_t count);

/* Differential entropy in bits, by the m-spacing estimator (Vasicek 1976), with m = sqrt(count). */
double distribution_entropy(const uint32_t *sorted, int64_t count);

/* Excess kurtosis of values whose mean is zero. */
double distribution_kurtosis(const uint32_t *keys, int64_t count);

/* The b at which the mean of tanh(gain * (value + b)) is zero: where Infomax's bias settles. */
double distribution_balance(const uint32_t *sorted, int64_t count, double gain);

#endif
