#include "formats/weights_in.h"

#include "formats/element_type.h"
#include "formats/raw_file.h"

#include <inttypes.h>
#include <math.h>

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
    enum element_type type = fits_float32 ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64;
    if (fits_float32 && fits_float64)
        TRY(element_type_choose(cx, stored, bytes, &type));
    bool narrow = type == ELEMENT_FLOAT32;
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
