/* Spectra as matrix products, and autocorrelations by FFT. */
#include "cpu/describe/describe.h"

#include "base/counts.h"
#include "base/vectors.h"

#include <cblas.h>
#include <string.h>

enum { BATCH = 128 }; /* windows to a product */
enum { LANES = 8 };   /* FFTs side by side */

int64_t spectrum_scratch(const struct fourier_plan *plan) {
    int64_t half = folded_length(plan->windows.length);
    return plan->bins * plan->windows.count + (2 * half + plan->bins) * BATCH;
}

static WIDEST_VECTORS(void, fold,
                      (const float *window, int length, float *restrict even, float *restrict odd),
                      (window, length, even, odd)) {
    const float *last = window + length - 1;
#pragma omp simd
    for (int t = 0; t < folded_length(length); t++) {
        even[t] = window[t] + last[-t];
        odd[t] = window[t] - last[-t];
    }
}

/* The scratch memory then starts with bins x windows powers. */
static void find_powers(const struct fourier_plan *plan, const float *signal, float *scratch) {
    const struct windows *windows = &plan->windows;
    int64_t half = folded_length(windows->length), bins = plan->bins;
    float *even = scratch + bins * windows->count, *odd = even + half * BATCH;
    float *imaginary = odd + half * BATCH;
    for (int64_t first = 0; first < windows->count; first += BATCH) {
        int count = (int)smaller(BATCH, windows->count - first);
        for (int w = 0; w < count; w++)
            fold(signal + windows->starts[first + w], windows->length, even + w * half,
                 odd + w * half);
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasTrans, (int)bins, count, (int)half, 1,
                    plan->cosines, (int)bins, even, (int)half, 0, scratch + first,
                    (int)windows->count);
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasTrans, (int)bins, count, (int)half, 1,
                    plan->sines, (int)bins, odd, (int)half, 0, imaginary, BATCH);
        for (int64_t bin = 0; bin < bins; bin++) {
            float *real = scratch + bin * windows->count + first;
            const float *other = imaginary + bin * BATCH;
#pragma omp simd
            for (int w = 0; w < count; w++)
                real[w] = real[w] * real[w] + other[w] * other[w];
        }
    }
}

void spectrum_sum(const struct fourier_plan *plan, const float *signal, float *scratch,
                  double *sums_and_squares) {
    find_powers(plan, signal, scratch);
    for (int64_t bin = 0; bin < plan->bins; bin++) {
        const float *powers = scratch + bin * plan->windows.count;
        double sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
        for (int64_t w = 0; w < plan->windows.count; w++) {
            sum += powers[w];
            squares += (double)powers[w] * powers[w];
        }
        sums_and_squares[2 * bin] = sum;
        sums_and_squares[2 * bin + 1] = squares;
    }
}

static float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Positive floats are ordered as their bits, so the lower middle is found a bit at a time. Counting
 * vectorises, which partitioning does not. */
static WIDEST_VECTORS(double, median_of, (const float *values, int count), (values, count)) {
    uint32_t bits = 0;
    for (uint32_t bit = 1U << 30; bit > 0; bit /= 2) {
        float tried = float_of_bits(bits | bit);
        int from_there = 0;
#pragma omp simd reduction(+ : from_there)
        for (int i = 0; i < count; i++)
            from_there += values[i] >= tried;
        bits |= from_there > count / 2 ? bit : 0;
    }
    float lower = float_of_bits(bits), next = INFINITY;
    int above = 0;
#pragma omp simd reduction(+ : above) reduction(min : next)
    for (int i = 0; i < count; i++) {
        float larger_one = values[i] > lower ? values[i] : INFINITY;
        above += values[i] > lower;
        next = larger_one < next ? larger_one : next;
    }
    return 2 * above == count ? ((double)lower + next) / 2 : lower;
}

void spectrum_median(const struct fourier_plan *plan, const float *signal, float *scratch,
                     double *medians) {
    find_powers(plan, signal, scratch);
    for (int64_t bin = 0; bin < plan->bins; bin++)
        medians[bin] = median_of(scratch + bin * plan->windows.count, (int)plan->windows.count);
}

struct lanes {
    float real[LANES], imaginary[LANES];
};

int64_t lags_scratch(const struct lag_plan *plan) {
    return (int64_t)3 * LANES << plan->log_size;
}

/* Decimation in frequency, which leaves the result in bit-reversed order. */
static WIDEST_VECTORS(void, transform, (const struct lag_plan *plan, struct lanes *values),
                      (plan, values)) {
    int64_t size = INT64_C(1) << plan->log_size;
    for (int64_t half = size / 2; half > 0; half /= 2)
        for (struct lanes *group = values; group < values + size; group += 2 * half)
            for (int64_t j = 0; j < half; j++) {
                struct lanes *restrict low = group + j, *restrict high = group + half + j;
                float cosine = plan->twiddles[2 * (half + j)];
                float sine = plan->twiddles[2 * (half + j) + 1];
#pragma omp simd
                for (int lane = 0; lane < LANES; lane++) {
                    float real = low->real[lane] - high->real[lane];
                    float imaginary = low->imaginary[lane] - high->imaginary[lane];
                    low->real[lane] += high->real[lane];
                    low->imaginary[lane] += high->imaginary[lane];
                    high->real[lane] = real * cosine - imaginary * sine;
                    high->imaginary[lane] = real * sine + imaginary * cosine;
                }
            }
}

static int64_t reverse_bits(int64_t index, int bits) {
    int64_t reversed = 0;
    for (int bit = 0; bit < bits; bit++)
        reversed |= (index >> bit & 1) << (bits - 1 - bit);
    return reversed;
}

/* Two windows share a transform, as its real and imaginary parts. Their cross terms are imaginary
 * after the transform back, and so drop out. */
void lags_sum(const struct lag_plan *plan, const float *signal, float *scratch, double *sums) {
    const struct windows *windows = &plan->windows;
    int64_t size = INT64_C(1) << plan->log_size;
    struct lanes *values = (struct lanes *)scratch;
    float(*powers)[LANES] = (float(*)[LANES])(values + size);
    memset(powers, 0, (size_t)size * sizeof *powers);
    for (int64_t first = 0; first < windows->count; first += INT64_C(2) * LANES) {
        memset(values, 0, (size_t)size * sizeof *values);
        for (int64_t w = 0; w < smaller(INT64_C(2) * LANES, windows->count - first); w++) {
            const float *window = signal + windows->starts[first + w];
            for (int64_t t = 0; t < windows->length; t++)
                scratch[t * 2 * LANES + w] = window[t];
        }
        transform(plan, values);
        for (int64_t k = 0; k < size; k++)
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++)
                powers[k][lane] += values[k].real[lane] * values[k].real[lane] +
                                   values[k].imaginary[lane] * values[k].imaginary[lane];
    }
    memset(values, 0, (size_t)size * sizeof *values);
    for (int64_t k = 0; k < size; k++)
        memcpy(values[reverse_bits(k, plan->log_size)].real, powers[k], sizeof *powers);
    transform(plan, values);
    for (int lag = 0; lag < plan->lags; lag++) {
        const float *real = values[reverse_bits(lag, plan->log_size)].real;
        sums[lag] = 0;
        for (int lane = 0; lane < LANES; lane++)
            sums[lag] += real[lane] / (double)size;
    }
}
