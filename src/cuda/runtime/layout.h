/* How matrices and samples lie in device memory, for the kernels and the host alike. */
#ifndef CUDAICA_CUDA_RUNTIME_LAYOUT_H
#define CUDAICA_CUDA_RUNTIME_LAYOUT_H

#include "base/linkage.h"

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

/* For a kernel's parameter whose address is taken. CUDA 12.0 refuses it below sm_70, where those
 * kernels are empty anyway. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define GRID_CONSTANT
#else
#define GRID_CONSTANT __grid_constant__
#endif

/* Components and blocks are padded with zeros to a multiple of TILE: it is the tensor cores' tile,
 * and cuBLAS is five times slower on odd shapes. ROW_SKEW more values per sample keep both ways of
 * reading a tile free of shared-memory bank conflicts. */
enum { TILE = 16, ROW_SKEW = 4 };

HOST_AND_DEVICE static inline int64_t divide_up(int64_t count, int64_t part) {
    return (count + part - 1) / part;
}

HOST_AND_DEVICE static inline int64_t whole_tiles(int64_t count) {
    return divide_up(count, TILE) * TILE;
}

/* "Narrow" values are float, and the others double. */
static inline size_t real_bytes(bool narrow) {
    return narrow ? sizeof(float) : sizeof(double);
}

/* The dataset's samples start 16 bytes apart or a multiple of it, which kernels copy at once. */
static inline int whole_vectors(int64_t values, bool narrow) {
    int64_t vector = 16 / (int64_t)real_bytes(narrow);
    return (int)(divide_up(values, vector) * vector);
}

static inline void *real_at(const void *values, int64_t index, bool narrow) {
    return (char *)values + index * (int64_t)real_bytes(narrow);
}

struct device_matrix {
    const void *values; /* row-major */
    int pitch;
};

/* `count` samples of `width` values, `pitch` values apart. */
struct device_samples {
    void *values;
    int64_t count;
    int width, pitch;
    bool narrow;
    /* Null, or which of the stored samples each of these is. Kernels that read the dataset
     * go through stored_row. */
    const int64_t *drawn;
};

static inline size_t samples_bytes(struct device_samples samples) {
    return real_bytes(samples.narrow) * (size_t)(samples.pitch * samples.count);
}

HOST_AND_DEVICE static inline int64_t stored_row(const struct device_samples *samples, int64_t t) {
    return samples->drawn ? samples->drawn[t] : t;
}

static inline struct device_samples samples_from(struct device_samples all, int64_t first,
                                                 int64_t most) {
    if (all.drawn)
        all.drawn += first;
    else
        all.values = real_at(all.values, first * all.pitch, all.narrow);
    all.count = all.count - first < most ? all.count - first : most;
    return all;
}

#endif
