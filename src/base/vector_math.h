/* exp and log without calls or branches, so that a loop over them becomes vector code on every
 * system. They err by less than two units in the last place. Call them through base/vectors.h.
 *
 * `fuses` says that the processor multiplies and adds in one step. The polynomials interpolate at
 * Chebyshev nodes. */
#ifndef CUDAICA_BASE_VECTOR_MATH_H
#define CUDAICA_BASE_VECTOR_MATH_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define ALWAYS_INLINE __attribute__((always_inline)) inline

#define TIMES_PLUS(a, b, c)                                                                        \
    (fuses ? _Generic((a), float                                                                   \
                      : __builtin_fmaf, double                                                     \
                      : __builtin_fma)(a, b, c)                                                    \
           : (a) * (b) + (c))

union double_bits {
    double value;
    uint64_t bits;
};

union float_bits {
    float value;
    uint32_t bits;
};

/* ln 2 in two parts. The first is short enough that its multiples are exact. */
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33
#define LN2_HIGH_F 0x1.62e4p-1F
#define LN2_LOW_F 0x1.7f7d1cp-20F

/* exp x = 2^k exp r, with |r| <= ln 2 / 2. Adding `rounder` leaves k, with the exponent's bias, in
 * the last bits. Below -708.8 the result is 0, and above 709.4 it is infinite. */
static ALWAYS_INLINE double exp_of_double(double x, bool fuses) {
    const double rounder = 0x1.8p52 + 1023;
    x = x < -709.1 ? -709.1 : x;
    x = x > 709.8 ? 709.8 : x;
    union double_bits rounded = {TIMES_PLUS(x, 1.4426950408889634, rounder)};
    double k = rounded.value - rounder;
    double r = TIMES_PLUS(k, -LN2_HIGH, x);
    r = TIMES_PLUS(k, -LN2_LOW, r);
    /* Even and odd powers apart, so that neither waits for the other. */
    double square = r * r;
    double odd = TIMES_PLUS(square, 2.510038549551032e-08, 2.7557268459997064e-06);
    double even = TIMES_PLUS(square, 2.7620088445409746e-07, 2.4801521295954376e-05);
    odd = TIMES_PLUS(square, odd, 0.00019841269863053618);
    even = TIMES_PLUS(square, even, 0.0013888888917213717);
    odd = TIMES_PLUS(square, odd, 0.008333333333330062);
    even = TIMES_PLUS(square, even, 0.04166666666662413);
    odd = TIMES_PLUS(square, odd, 0.16666666666666669);
    even = TIMES_PLUS(square, even, 0.5000000000000001);
    double rest = TIMES_PLUS(r, odd, even);
    union double_bits scale = {.bits = rounded.bits << 52};
    return (1 + TIMES_PLUS(square, rest, r)) * scale.value;
}

/* Below -87.7 the result is 0, and above 88.3 it is infinite. */
static ALWAYS_INLINE float exp_of_float(float x, bool fuses) {
    const float rounder = 0x1.8p23F + 127;
    x = x < -88 ? -88 : x;
    x = x > 88.8F ? 88.8F : x;
    union float_bits rounded = {TIMES_PLUS(x, 1.44269504F, rounder)};
    float k = rounded.value - rounder;
    float r = TIMES_PLUS(k, -LN2_HIGH_F, x);
    r = TIMES_PLUS(k, -LN2_LOW_F, r);
    float square = r * r;
    float odd = TIMES_PLUS(square, 0.00836317905F, 0.16666577F);
    float even = TIMES_PLUS(square, 0.00139261836F, 0.0416665546F);
    even = TIMES_PLUS(square, even, 0.5F);
    float rest = TIMES_PLUS(r, odd, even);
    union float_bits scale = {.bits = rounded.bits << 23};
    return (1 + TIMES_PLUS(square, rest, r)) * scale.value;
}

/* x = 2^k m, with m between the roots of 1/2 and 2, and ln m = 2 atanh s for s = (m - 1) / (m + 1).
 * For positive normal numbers; NaN and infinity give NaN. */
static ALWAYS_INLINE double log_of_double(double x, bool fuses) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    uint64_t shifted = (union double_bits){x}.bits + (one - root_half);
    union double_bits m = {.bits = (shifted & 0xfffffffffffff) + root_half};
    union double_bits exponent = {.bits = shifted >> 52 | 0x4330000000000000};
    double k = exponent.value - (0x1p52 + 1023), f = m.value - 1;
    double s = f / (m.value + 1), z = s * s;
    double rest = TIMES_PLUS(z, 0.14616449685043406, 0.15331721600556042);
    rest = TIMES_PLUS(z, rest, 0.18182889125261723);
    rest = TIMES_PLUS(z, rest, 0.2222221113479508);
    rest = TIMES_PLUS(z, rest, 0.28571428625975487);
    rest = TIMES_PLUS(z, rest, 0.39999999999899505);
    rest = TIMES_PLUS(z, rest, 0.666666666666667);
    rest = TIMES_PLUS(z, rest, -f); /* 2 s = f - s f */
    double small = TIMES_PLUS(k, LN2_LOW, x * 0) + TIMES_PLUS(s, rest, f);
    return TIMES_PLUS(k, LN2_HIGH, small);
}

static ALWAYS_INLINE float log_of_float(float x, bool fuses) {
    const uint32_t root_half = 0x3f3504f3, one = 0x3f800000;
    uint32_t shifted = (union float_bits){x}.bits + (one - root_half);
    union float_bits m = {.bits = (shifted & 0x7fffff) + root_half};
    float k = (float)((int32_t)(shifted >> 23) - 127), f = m.value - 1;
    float s = f / (m.value + 1), z = s * s;
    float rest = TIMES_PLUS(z, 0.295799494F, 0.399887806F);
    rest = TIMES_PLUS(z, rest, 0.66666685F);
    rest = TIMES_PLUS(z, rest, -f);
    float small = TIMES_PLUS(k, LN2_LOW_F, x * 0) + TIMES_PLUS(s, rest, f);
    return TIMES_PLUS(k, LN2_HIGH_F, small);
}

#endif
