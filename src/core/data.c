#include "core/data.h"

#include "base/counts.h"
#include "base/vectors.h"

WIDEST_VECTORS void fetch_centred(const struct data *data, const double *mean, int64_t first,
                                  int64_t count, double *centred) {
    for (int64_t t = 0, c = data->channels; t < count; t++, centred += c) {
        fetch_sample(data, first + t, centred);
#pragma omp simd
        for (int64_t i = 0; i < c; i++)
            centred[i] -= mean[i];
    }
}

/* In strips, so that either order of the caller's is read a cache line at a time. */
enum { STRIP_SAMPLES = 32 };

#define PACK(type)                                                                                 \
    for (int64_t done = 0; done < count; done += STRIP_SAMPLES)                                    \
        for (int64_t i = 0; i < c; i++)                                                            \
            for (int64_t t = done; t < smaller(done + STRIP_SAMPLES, count); t++)                  \
                ((type *)room)[t * c + i] = ((const type *)start)[i * across + t * along];

const void *fetch_packed(const struct data *data, int64_t first, int64_t count, void *room) {
    const int64_t c = data->channels, across = data->channel_stride, along = data->sample_stride;
    const char *start = (const char *)data->values + first * along * (int64_t)data->element_bytes;
    if (across == 1 && along == c)
        return start;
    if (data->element_bytes == sizeof(float)) {
        PACK(float)
    } else {
        PACK(double)
    }
    return room;
}
