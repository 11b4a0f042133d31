/* A Butterworth high-pass filter of order 4, run forwards and then backwards. It shifts no phase,
 * and halves the amplitude at its cutoff. */
#ifndef CUDAICA_BASE_HIGHPASS_H
#define CUDAICA_BASE_HIGHPASS_H

#include <stdbool.h>
#include <stdint.h>

enum { HIGHPASS_ORDER = 4, HIGHPASS_SECTIONS = HIGHPASS_ORDER / 2 };

struct highpass {
    /* Each is gain (1 - 2/z + 1/z^2) / (1 + a1/z + a2/z^2). */
    struct highpass_section {
        double gain, a1, a2;
    } sections[HIGHPASS_SECTIONS];
    int64_t settling; /* the samples in which it forgets how it began */
};

/* Both are in Hz, and the cutoff lies between 0 and half the sample rate. */
struct highpass highpass_design(double cutoff, double sample_rate);

/* These filter one unbroken stretch in place, and mirror it at its ends. Series i of sample t is
 * rows[t * stride + i], for i below `width`. Each series is filtered by itself, in double.
 * They return false for lack of memory. */
bool highpass_doubles(const struct highpass *filter, double *rows, int64_t count, int64_t width,
                      int64_t stride);
bool highpass_floats(const struct highpass *filter, float *rows, int64_t count, int64_t width,
                     int64_t stride);

#endif
