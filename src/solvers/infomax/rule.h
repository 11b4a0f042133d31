/* What a back end needs to run one pass of Infomax. The decisions inside a pass are inline
 * functions, so that the CPU and the kernels share one copy. doc/dev/algorithm.md has the symbols.
 */
#ifndef CUDAICA_INFOMAX_RULE_H
#define CUDAICA_INFOMAX_RULE_H

#include "core/shuffle.h"

#include <stdbool.h>

#define MAX_WEIGHT 1e8

enum {
    KURTOSIS_SAMPLES = 6000,
    POOL_SLICES = 7, /* odd, so that estimates 2^k blocks apart still visit every slice */
    STABLE_ESTIMATES = 25,
};

/* Fixed for a whole job. */
struct infomax_plan {
    int64_t components, samples, block;
    int64_t extended; /* 0: logistic; above 0: the first interval of sign estimates */
    bool learns_bias;
    double momentum;
    uint64_t seed;
};

struct infomax_pass {
    int64_t restart, pass;
    double rate;
};

struct sign_schedule {
    int64_t interval; /* L */
    int64_t due;      /* signs are estimated after the block with this number; 0 is never */
    int64_t stable;   /* estimates without a change; -1 before the first, which cannot count */
    int64_t estimates;
};

/* All that one pass hands to the next. */
struct infomax_state {
    double *weights, *velocity; /* W and D: components x components */
    double *bias, *kurtosis, *signs;
    int64_t blocks; /* done since the last restart */
    struct sign_schedule schedule;
    bool blown_up; /* the arrays then mean nothing */
};

HOST_AND_DEVICE static inline bool weight_is_sound(double weight) {
    return weight >= -MAX_WEIGHT && weight <= MAX_WEIGHT;
}

/* The bias loses this many times the rate, times the sum of tanh. */
HOST_AND_DEVICE static inline int bias_pace(const struct infomax_plan *plan) {
    return plan->extended ? 2 : 1;
}

HOST_AND_DEVICE static inline int64_t pool_slice_samples(int64_t samples) {
    return samples < KURTOSIS_SAMPLES ? samples : (int64_t)KURTOSIS_SAMPLES;
}

/* Depends on the block's number alone, so the host knows it without asking the device. */
HOST_AND_DEVICE static inline int64_t pool_slice_after(int64_t block_number, int64_t extended) {
    return block_number / extended % POOL_SLICES;
}

/* Takes the sums of a component's second and fourth powers over `count` samples. */
HOST_AND_DEVICE static inline double smoothed_kurtosis(double before, double squares,
                                                       double fourths, int64_t count) {
    return 0.5 * before + 0.5 * ((double)count * fourths / (squares * squares) - 3);
}

HOST_AND_DEVICE static inline double sign_of_kurtosis(double smoothed) {
    return smoothed < -0.02 ? -1 : 1;
}

/* Records the estimate that was due. */
HOST_AND_DEVICE static inline void sign_schedule_advance(struct sign_schedule *schedule,
                                                         bool signs_changed) {
    schedule->estimates++;
    schedule->stable = signs_changed ? 0 : schedule->stable + 1;
    if (schedule->stable == STABLE_ESTIMATES) {
        schedule->interval *= 2;
        schedule->stable = 0;
        schedule->due -= schedule->due % schedule->interval;
    }
    schedule->due += schedule->interval;
}

#endif
