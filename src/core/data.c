#include "core/data.h"

#include "base/counts.h"
#include "base/vectors.h"

#include <string.h>

/* Samples that lie channel by channel are read in strips. The processor cannot foresee so many
 * streams, so each strip asks for the cache lines of the one after next. */
enum { STRIP_SAMPLES = 16, AHEAD_SAMPLES = 2 * STRIP_SAMPLES };

#define IN_STRIPS(type, rows, less)                                                                \
    for (int64_t done = 0; done < count; done += STRIP_SAMPLES)                                    \
        for (int64_t i = 0, end = smaller(done + STRIP_SAMPLES, count); i < c; i++) {              \
            const type *channel = (const type *)data->values + i * across + first * along;         \
            __builtin_prefetch(channel + (done + AHEAD_SAMPLES) * along, 0, 2);                    \
            __builtin_prefetch(channel + (done + AHEAD_SAMPLES + STRIP_SAMPLES / 2) * along, 0,    \
                               2);                                                                 \
            for (int64_t t = done; t < end; t++)                                                   \
                (rows)[t * c + i] = channel[t * along] - (less);                                   \
        }

#define CENTRE_ROWS(type)                                                                          \
    for (int64_t t = 0; t < count; t++) {                                                          \
        const type *sample = (const type *)data->values + (first + t) * along;                     \
        _Pragma("omp simd") for (int64_t i = 0; i < c; i++) centred[t * c + i] =                   \
            sample[i] - mean[i];                                                                   \
    }

WIDEST_VECTORS(void, fetch_centred,
               (const struct data *data, const double *mean, int64_t first, int64_t count,
                double *restrict centred),
               (data, mean, first, count, centred)) {
    const int64_t c = data->channels, across = data->channel_stride, along = data->sample_stride;
    bool narrow = data->element_bytes == sizeof(float);
    if (across == 1 && narrow) {
        CENTRE_ROWS(float)
    } else if (across == 1) {
        CENTRE_ROWS(double)
    } else if (narrow) {
        IN_STRIPS(float, centred, mean[i])
    } else {
        IN_STRIPS(double, centred, mean[i])
    }
}

void fetch_packed(const struct data *data, int64_t first, int64_t count, void *packed) {
    const int64_t c = data->channels, across = data->channel_stride, along = data->sample_stride;
    size_t row = (size_t)c * data->element_bytes;
    if (across == 1 && along == c) {
        memcpy(packed, (const char *)data->values + (size_t)first * row, (size_t)count * row);
    } else if (data->element_bytes == sizeof(float)) {
        IN_STRIPS(float, (float *)packed, 0)
    } else {
        IN_STRIPS(double, (double *)packed, 0)
    }
}
