/* The screening's spans and their sums, for the host and the kernels alike. */
#ifndef CUDAICA_CORE_SCREEN_SPANS_H
#define CUDAICA_CORE_SCREEN_SPANS_H

#include <stdbool.h>
#include <stdint.h>

enum { LONGEST_WINDOW = 256, LONGEST_SPAN = 16384, PEELED_DIRECTIONS = 3 };

/* Whitening every sample in full would cost as much as a pass of training. So with more channels
 * than this, whitened components are added up into probes, which keeps lengths and angles. */
enum { PROBES = 32 };

/* No span crosses a break in the recording. */
struct sample_span {
    int64_t first;
    int32_t count;
    bool continues; /* the sample before `first` belongs to the same unbroken stretch */
};

/* Of one channel in one span. Values that are not finite are counted, and otherwise passed over. */
struct channel_sums {
    double least, most, mean; /* INFINITY, -INFINITY and 0 if no value is finite */
    double power;             /* the mean square about the mean */
    int32_t repeats;          /* values that equal the one before them in the span */
    int32_t not_finite;
};

/* What the windows are measured against. Each array has an entry for each channel. */
struct yardstick {
    const double *scale;        /* 1 / the usual deviation; 0 for a channel that is not watched */
    const double *least, *most; /* the limits at which it may clip */
    const float *probes;        /* channels x PROBES; whitens the scaled values */
};

/* What one sample is like on the watched channels. The first of a stretch repeats nothing. */
enum sample_mark {
    MARK_NOT_FINITE = 1, /* on some channel */
    MARK_UNIFORM = 2,    /* all have the same value */
    MARK_HELD = 4,       /* all repeat the sample before */
    MARK_REPEATS = 8,    /* some do */
    MARK_AT_LIMIT = 16,  /* some do, at their least or their most */
};

/* Of a short span's samples y = (scale * (x - the span's mean)) * probes. A sample's energy is
 * |y|^2. A scaled value is cut off at +-FARTHEST_VALUE. One that is not finite counts as 0, as
 * does its whole channel if it spoils the mean. */
#define FARTHEST_VALUE 1e12F
struct window_sums {
    /* left[0] is the mean energy. Each next is what remains of it once the direction of the sample
     * with the most remaining energy has been projected out of every sample. */
    float left[1 + PEELED_DIRECTIONS];
    float peak; /* the most energy in one sample */
    float jump; /* the most |y - the y before|^2, also across the start if the span continues */
    int32_t peak_at, jump_at; /* counted from the span's first sample; the earliest on a tie */
    int32_t from, to;         /* the first and the last sample with at least peak / 16 */
    int32_t stuck;            /* the first watched channel that never changes in it, or -1 */
};

#endif
