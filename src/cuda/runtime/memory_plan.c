#include "cuda/runtime/trainer.h"

enum {
    SEGMENT_BYTES = 48 << 20,
    SEGMENT_BLOCKS = 256, /* at least, so that starting a launch costs little */
    MOST_SEGMENT_BYTES = 160 << 20,
    SHARING_SEGMENT_BYTES = 12 << 20,
    LEAST_SEGMENT_BYTES = 2 << 20,
    AMPLE_SORTING_BYTES = 128 << 20,
    MOST_SORTED_SAMPLES = 1 << 25, /* keeps a launch far below a display's watchdog */
    HEADROOM_BYTES = 192 << 20,    /* for kernels, graphs, cuBLAS and the check of the optimum */
};

/* A chunk should fill a large card, and be a small part of the samples. Its product with a matrix
 * must end well before a display's watchdog, even on a card that is slow in double. */
enum { LEAST_CHUNK_BYTES = 4 << 20, MOST_CHUNK_BYTES = 64 << 20, USUAL_CHUNKS = 64 };
#define MOST_CHUNK_PRODUCTS ((int64_t)1 << 33)

int64_t chunk_samples(int64_t channels, int64_t samples) {
    int64_t sample_bytes = (int64_t)DOUBLES(channels);
    int64_t usual = smaller(samples / USUAL_CHUNKS, MOST_CHUNK_PRODUCTS / (channels * channels));
    return smaller(samples, larger(LEAST_CHUNK_BYTES / sample_bytes,
                                   smaller(usual, MOST_CHUNK_BYTES / sample_bytes)));
}

/* Each part adds its whole matrix for each chunk, so only long chunks repay many. */
int chunk_parts(int width, int64_t samples) {
    int64_t bytes = samples * (int64_t)DOUBLES(width);
    return scatter_parts_for(width, bytes > 4 * (int64_t)LEAST_CHUNK_BYTES ? 1024 : 256);
}

/* A long recording's time courses are sorted half at a time, or in more groups if room is short. */
static int64_t count_sorted_at_once(const struct data *shape, int64_t room) {
    int64_t c = shape->channels, course_bytes = shape->samples * SORTED_VALUE_BYTES;
    int64_t wanted = c * course_bytes <= AMPLE_SORTING_BYTES ? c : divide_up(c, 2);
    return larger(1, smaller(wanted, room / course_bytes));
}

/* Takes as many components as channels, and doubles in every buffer. */
struct memory_plan plan_memory(const struct options *options, const struct data *shape,
                               int64_t free_bytes) {
    const struct workload *work = &options->workload;
    int64_t c = shape->channels, padded = whole_tiles(c), row = (int64_t)DOUBLES(padded + ROW_SKEW);
    bool narrow = options->precision == PRECISION_MIXED;
    int64_t data = whole_vectors(c, narrow) * shape->samples * (int64_t)real_bytes(narrow);
    int64_t fixed = 2 * chunk_samples(c, shape->samples) * (int64_t)DOUBLES(c);
    fixed += rough_chunk_bytes(c, shape->samples);
    int64_t least_segment = 0, most_segment = 0;
    if (work->block == 0) {
        fixed += density_chunk_bytes(c, shape->samples);
    } else {
        int64_t block = whole_tiles(work->block) * row;
        fixed += 3 * block; /* Z, and U for two blocks */
        if (work->estimates_signs)
            fixed += (POOL_SLICES + 1) * whole_tiles(pool_slice_samples(shape->samples)) * row;
        int64_t limit = work->shares_card ? SHARING_SEGMENT_BYTES
                                          : smaller(MOST_SEGMENT_BYTES,
                                                    larger(SEGMENT_BYTES, SEGMENT_BLOCKS * block));
        most_segment = larger(block, smaller(limit, shape->samples / work->block * block));
        least_segment = smaller(most_segment, larger(block, LEAST_SEGMENT_BYTES));
    }
    int64_t parts = chunk_parts((int)c, chunk_samples(c, shape->samples));
    int64_t others = (10 + 2 * parts) * padded * row + 3 * (int64_t)CUBLAS_WORKSPACE_BYTES +
                     gpu_algebra_bytes(c) + HEADROOM_BYTES;

    int64_t room =
        smaller(free_bytes - others, options->maxmemory ? options->maxmemory : INT64_MAX) - fixed;
    /* Whether the GPU sorts must not depend on memory, as the host rounds differently. */
    bool sorts = options->quality && shape->samples <= MOST_SORTED_SAMPLES;
    int64_t least_sorting = sorts ? shape->samples * SORTED_VALUE_BYTES : 0;
    struct memory_plan plan = {.streams = data + 2 * least_segment + least_sorting > room};
    int64_t resident = plan.streams ? 0 : data;
    /* Halves may fit where the samples do not, and then few of Picard's passes cross the bus. */
    int64_t halves = rough_copy_bytes(c, shape->samples);
    plan.keeps_halves = work->block == 0 && options_runs(options) == 1 && halves > 0 &&
                        resident + halves + least_sorting <= room;
    resident += plan.keeps_halves ? halves : 0;
    plan.segment_bytes =
        larger(least_segment, smaller(most_segment, (room - resident - least_sorting) / 2));
    if (sorts)
        plan.sorted_at_once = count_sorted_at_once(shape, room - resident - 2 * plan.segment_bytes);
    plan.sample_bytes = resident + fixed + 2 * plan.segment_bytes +
                        plan.sorted_at_once * shape->samples * SORTED_VALUE_BYTES;
    plan.total_bytes = plan.sample_bytes + others;
    return plan;
}

int64_t gpu_bytes_needed(const struct options *options, const struct data *shape) {
    /* Many runs keep under twice the memory of one. */
    return (options_runs(options) > 1 ? 2 : 1) * plan_memory(options, shape, INT64_MAX).total_bytes;
}

int64_t gpu_least_bytes(const struct options *options, const struct data *shape) {
    return plan_memory(options, shape, 0).total_bytes;
}
