#include "formats/weights_in.h"

#include "formats/raw_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct exponents {
    double count, sum, squares;
};

static double spread(const struct exponents *seen) {
    double mean = seen->sum / fmax(seen->count, 1);
    return sqrt(fmax(seen->squares / fmax(seen->count, 1) - mean * mean, 0));
}

/* Read as a float32, the low word of a float64 has a random exponent (a spread of 50 or more),
 * or is empty but for three bits where the value was widened from a float32. A matrix
 * may be too small for element_type_guess, and its size leaves only these two types. */
static bool looks_like_float32(const void *elements, int64_t pairs) {
    const uint32_t below_widened_float = (1U << 29) - 1, not_finite = 0xFF;
    struct exponents seen[2] = {{0}};
    for (int64_t i = 0; i < 2 * pairs; i++) {
        uint32_t word;
        memcpy(&word, (const char *)elements + i * (int64_t)sizeof word, sizeof word);
        uint32_t exponent = word >> 23 & 0xFF;
        if (exponent == not_finite)
            return false;
        if (word & below_widened_float) {
            seen[i % 2].count += 1;
            seen[i % 2].sum += exponent;
            seen[i % 2].squares += exponent * exponent;
        }
    }
    return 4 * seen[0].count > seen[1].count && spread(&seen[0]) < spread(&seen[1]) + 20;
}

static enum status fail_size(struct context *cx, const char *path, int64_t bytes, int64_t n,
                             int64_t channels) {
    return FAIL(cx, STATUS_DATA,
                "WeightsInFile %s has %" PRId64 " bytes, but %" PRId64 " x %" PRId64
                " weights take %" PRId64 " as float32 or %" PRId64 " as float64%s",
                path, bytes, n, channels, 4 * n * channels, 8 * n * channels,
                n < channels ? ", and a square matrix of that many rows does not fit either" : "");
}

enum status weights_in_read(struct context *cx, const char *path, int64_t components,
                            int64_t channels, double **matrix, int64_t *columns) {
    int64_t bytes, n = components;
    TRY(raw_file_size(cx, "WeightsInFile", path, &bytes));
    bool fits_float32 = bytes == 4 * n * n || bytes == 4 * n * channels;
    bool fits_float64 = bytes == 8 * n * n || bytes == 8 * n * channels;
    if (!fits_float32 && !fits_float64)
        return fail_size(cx, path, bytes, n, channels);

    void *stored = context_alloc(cx, bytes, 1);
    *matrix = context_doubles(cx, n * channels);
    if (!stored || !*matrix)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, "WeightsInFile", path, 0, bytes, stored));
    /* Both fit when there are half as many components as channels. */
    bool narrow = fits_float32 && (!fits_float64 || looks_like_float32(stored, bytes / 8));
    *columns = bytes / (narrow ? 4 : 8) / n;
    for (int64_t k = 0; k < n * *columns; k++) {
        double value = narrow ? ((const float *)stored)[k] : ((const double *)stored)[k];
        if (!isfinite(value))
            return FAIL(cx, STATUS_DATA,
                        "WeightsInFile %s is not finite at row %" PRId64 ", column %" PRId64, path,
                        k % n + 1, k / n + 1);
        (*matrix)[k % n * *columns + k / n] = value;
    }
    return STATUS_OK;
}
