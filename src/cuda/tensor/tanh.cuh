/* A tanh without branches, so that a thread's several calls interleave. */
#pragma once

/* The absolute error is a few 1e-16. With 2|u| = k ln 2 + r, exp(r) is the [6/6] Pade quotient
 * (even + odd) / (even - odd), whose division merges with the one in tanh. */
__device__ inline double quick_tanh(double u) {
    constexpr double ROUNDER = 6755399441055744.0; /* adding it leaves an integer in the low word */
    constexpr int SATURATED = 0x40340000;          /* the high word of 20.0 */
    int high = __double2hiint(u);
    double size = __hiloint2double(min(high & 0x7FFFFFFF, SATURATED), __double2loint(u));
    double rounded = fma(size, 2 * 1.4426950408889634, ROUNDER);
    double half = fma(rounded - ROUNDER, -0.5 * 0.6931471805599453, size); /* r / 2 */
    double square = half * half;
    double even = fma(fma(square + 210, square, 4725.0), square, 10395.0);
    double odd = half * fma(fma(21.0, square, 1260.0), square, 10395.0);
    double power = __hiloint2double((1023 + __double2loint(rounded)) << 20, 0);
    double above = even + odd, below = even - odd;
    double denominator = fma(power, above, below), inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(denominator));
    double error = fma(-denominator, inverse, 1.0);
    double rough = fma(power, above, -below) * inverse;
    return copysign(fma(rough, fma(error, error, error), rough), u);
}

__device__ inline float quick_tanh(float u) {
    return tanhf(u);
}
