/* The launchers of the kernels that screen and filter a store's rows. */
#ifndef CUDAICA_CUDA_SAMPLES_STORE_KERNELS_H
#define CUDAICA_CUDA_SAMPLES_STORE_KERNELS_H

#include "base/highpass.h"
#include "core/screen/spans.h"
#include "cuda/runtime/layout.h"

/* A launch reads about this many at most. Even across a slow bus, that ends long before the
 * watchdog of a card that drives a display. */
enum { LAUNCH_VALUES = 1 << 27 };

enum { FILTER_TILE = 1024 /* samples */, FILTER_STATES = 2 * HIGHPASS_SECTIONS };

struct filter_state {
    double values[FILTER_STATES];
};

/* Its tiles start at whichever end the pass does. */
struct tiled_stretch {
    int64_t row, count, first_tile;
};

struct device_filtering {
    struct device_samples rows;
    struct highpass filter;
    const struct tiled_stretch *stretches;
    int stretch_count;
    int64_t tile_count;
    /* Scratch, for each channel of each stretch, and of each tile. */
    double *levels;
    struct filter_state *starts, *states;
};

struct device_spans {
    struct device_samples rows;
    const struct sample_span *spans;
    int count;
};

BEGIN_C_LINKAGE

cudaError_t launch_filter(struct device_filtering work, cudaStream_t stream);

/* As in core/screen/sums.h. Every value's bits, as a double's, are added to `bits`. */
cudaError_t launch_channel_sums(struct device_spans spans, struct channel_sums *sums,
                                unsigned long long *bits, cudaStream_t stream);
/* Each span's marks are at its own place in `marks`. */
cudaError_t launch_window_sums(struct device_spans spans, struct yardstick yardstick, float quiet,
                               struct window_sums *sums, const int64_t *places, uint8_t *marks,
                               cudaStream_t stream);
/* The vectors whose products the screening asks for, each span's from its own row of `boxes` on. */
cudaError_t launch_box_means(struct device_spans spans, int box, const int64_t *places,
                             double *boxes, cudaStream_t stream);

END_C_LINKAGE

#endif
