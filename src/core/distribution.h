/* What the values of one channel or component say, taken in any order. They are held as keys:
 * float32 values recoded so that they sort as integers. */
#ifndef CUDAICA_DISTRIBUTION_H
#define CUDAICA_DISTRIBUTION_H

#include <stdint.h>
#include <string.h>

static inline uint32_t distribution_key(double value) {
    float narrowed = (float)value;
    uint32_t bits;
    memcpy(&bits, &narrowed, sizeof bits);
    return bits ^ (-(bits >> 31) | 1U << 31);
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
