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

/* Widens in place, from the end. */
static enum status read_centred(const struct data *data, const double *mean, int64_t first,
                                int64_t count, double *centred) {
    enum status status = data_read(data, first, count, centred);
    for (int64_t t = count - 1; t >= 0; t--)
        for (int64_t i = data->channels - 1, k = t * data->channels + i; i >= 0; i--, k--) {
            float narrow;
            memcpy(&narrow, (char *)centred + k * (int64_t)sizeof narrow, sizeof narrow);
            double value = data->element_bytes == sizeof narrow ? narrow : centred[k];
            centred[k] = status == STATUS_OK ? value - mean[i] : NAN;
        }
    return status;
}

WIDEST_VECTORS(enum status, fetch_centred,
               (const struct data *data, const double *mean, int64_t first, int64_t count,
                double *restrict centred),
               (data, mean, first, count, centred)) {
    const int64_t c = data->channels, across = data->channel_stride, along = data->sample_stride;
    bool narrow = data->element_bytes == sizeof(float);
    if (!data->values)
        return read_centred(data, mean, first, count, centred);
    if (across == 1 && narrow) {
        CENTRE_ROWS(float)
    } else if (across == 1) {
        CENTRE_ROWS(double)
    } else if (narrow) {
        IN_STRIPS(float, centred, mean[i])
    } else {
        IN_STRIPS(double, centred, mean[i])
    }
    return STATUS_OK;
}

void fetch_sample(const struct data *data, int64_t t, double *values) {
    static const double zeros[CUDAICA_MAX_CHANNELS];
    fetch_centred(data, zeros, t, 1, values);
}

enum status data_read(const struct data *data, int64_t first, int64_t count, void *rows) {
    const int64_t c = data->channels, across = data->channel_stride, along = data->sample_stride;
    const int64_t bytes = data_sample_bytes(data);
    if (!data->values)
        return (enum status)data->reader.read(data->reader.user, first, count, rows);
    if (across == 1 && along == c) {
        memcpy(rows, (const char *)data->values + first * bytes, (size_t)(count * bytes));
    } else if (data->element_bytes == sizeof(float)) {
        IN_STRIPS(float, (float *)rows, 0)
    } else {
        IN_STRIPS(double, (double *)rows, 0)
    }
    return STATUS_OK;
}

enum status data_check_reading(struct context *cx, enum status status) {
    return status == STATUS_OK ? context_check_stop(cx)
                               : FAIL(cx, status, "the samples could not be read");
}

const struct kept_stretch *data_stretch_at(const struct data *data, int64_t row) {
    int64_t low = 0;
    for (int64_t high = data->stretch_count; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        *(data->stretches[middle].row <= row ? &low : &high) = middle;
    }
    return &data->stretches[low];
}

int64_t data_origin(const struct data *data, int64_t row) {
    if (!data->source)
        return row;
    const struct kept_stretch *stretch = data_stretch_at(data, row);
    return stretch->origin + (row - stretch->row) * data->decimation;
}
