#include "cuda/samples/samples.h"

#include "base/counts.h"
#include "cuda/runtime/memory_plan.h"
#include "cuda/samples/kernels.h"

_Static_assert(sizeof(struct side_sums) == DOUBLES(SIDE_SUM_COUNT), "the kernel writes doubles");

#define FOR_EACH_CHUNK(samples, first)                                                             \
    for (int64_t first = 0; (first) < (samples)->held.count; (first) += (samples)->chunk_samples)

/* The length of a chunk decides the order of the sums. It follows the channels, which are the
 * pitch, and not the components. */
enum status gpu_samples_start(struct gpu_samples *samples, struct gpu_lane *lane,
                              struct device_samples held) {
    int64_t c = held.pitch;
    /* Fewer components than channels have more parts. */
    int64_t scatter = c * c + (int64_t)scatter_parts(1) * SCATTER_SIDE * SCATTER_SIDE;
    *samples = (struct gpu_samples){lane, held, .chunk_samples = chunk_samples(c, held.count)};
    int64_t chunk = samples->chunk_samples * c, matrix = c * (c + SIDE_SUM_COUNT);
    int64_t lengths[] = {chunk, chunk, matrix, scatter + c * COLUMN_PARTS * SIDE_SUM_COUNT},
            total = 0;
    double **arrays[] = {&samples->chunk, &samples->spare_chunk, &samples->matrix, &samples->parts};
    double *scratch; /* one allocation, as each takes the driver a while */
    for (int k = 0; k < 4; k++)
        total += whole_tiles(lengths[k]);
    TRY(device_alloc(lane, &scratch, DOUBLES(total)));
    for (int k = 0; k < 4; scratch += whole_tiles(lengths[k++]))
        *arrays[k] = scratch;
    return STATUS_OK;
}

static enum status convert(const struct gpu_samples *samples, struct device_samples from,
                           struct device_samples to, const double *offsets) {
    CUDA_TRY(samples->lane->cx, launch_convert(from, to, offsets, samples->lane->stream));
    return STATUS_OK;
}

/* Up to `most` samples of the source, or else of those held, where kernels can read them. A copy
 * from ordinary host memory has read it by the time it returns. */
static enum status reach(struct gpu_samples *samples, int64_t first, int64_t most,
                         struct device_samples *reached) {
    const struct data *source = samples->source;
    *reached = samples_from(samples->held, first, most);
    if (!source)
        return STATUS_OK;
    reached->values = samples->spare_chunk;
    reached->narrow = source->element_bytes == sizeof(float);
    return lane_copy(samples->lane, reached->values,
                     fetch_packed(source, first, reached->count, samples->packed),
                     (size_t)(reached->count * reached->pitch) * source->element_bytes);
}

enum status gpu_fetch(struct gpu_samples *samples, int64_t first, int64_t most, int rows,
                      struct device_samples *chunk) {
    struct device_samples stored;
    TRY(reach(samples, first, smaller(most, samples->chunk_samples), &stored));
    *chunk = (struct device_samples){samples->chunk, stored.count, stored.width, stored.width,
                                     .narrow = false};
    TRY(convert(samples, stored, *chunk, samples->offsets));
    if (rows == 0)
        return STATUS_OK;
    CUDA_TRY(samples->lane->cx, launch_transform(*chunk, samples->matrix, rows,
                                                 samples->spare_chunk, samples->lane->stream));
    *chunk =
        (struct device_samples){samples->spare_chunk, stored.count, rows, rows, .narrow = false};
    if (samples->offsets || !samples->held.narrow)
        return STATUS_OK;
    struct device_samples rounded = {samples->chunk, stored.count, rows, rows, .narrow = true};
    TRY(convert(samples, *chunk, rounded, NULL));
    return convert(samples, rounded, *chunk, NULL);
}

enum status gpu_send_matrix(struct gpu_samples *samples, const double *matrix, int64_t rows) {
    return lane_copy(samples->lane, samples->matrix, matrix, DOUBLES(rows * samples->held.width));
}

typedef cudaError_t add_function(struct device_samples chunk, double *parts, cudaStream_t stream);

static enum status sum_over_chunks(struct gpu_samples *samples, int rows, add_function *add,
                                   int parts, int64_t length, double *sums) {
    struct gpu_lane *lane = samples->lane;
    CUDA_TRY(lane->cx, cudaMemsetAsync(samples->parts, 0, DOUBLES(parts * length), lane->stream));
    FOR_EACH_CHUNK(samples, first) {
        struct device_samples chunk;
        TRY(gpu_fetch(samples, first, samples->chunk_samples, rows, &chunk));
        CUDA_TRY(lane->cx, add(chunk, samples->parts, lane->stream));
    }
    CUDA_TRY(lane->cx,
             launch_add_parts(samples->parts, false, parts, length, samples->matrix, lane->stream));
    TRY(lane_copy(lane, sums, samples->matrix, DOUBLES(length)));
    return lane_finish(lane);
}

static enum status upload(struct gpu_samples *samples) {
    FOR_EACH_CHUNK(samples, first) {
        struct device_samples stored;
        TRY(reach(samples, first, samples->chunk_samples, &stored));
        TRY(convert(samples, stored, samples_from(samples->held, first, stored.count), NULL));
    }
    samples->source = NULL;
    return STATUS_OK;
}

/* Nothing is rounded before it is sphered: the mean is subtracted as chunks are fetched, and
 * doubles that could not be held are fetched from the source. */
enum status gpu_load(struct gpu_samples *samples, const struct data *source, double *mean) {
    struct gpu_lane *lane = samples->lane;
    int64_t c = source->channels;
    samples->source = source;
    samples->packed = context_alloc(lane->cx, samples->chunk_samples * c, source->element_bytes);
    if (!samples->packed)
        return FAIL_MEMORY(lane->cx);
    if (source->element_bytes == sizeof(float) || !samples->held.narrow)
        TRY(upload(samples));
    TRY(sum_over_chunks(samples, 0, launch_add_columns, COLUMN_PARTS, c, mean));
    for (int64_t i = 0; i < c; i++)
        mean[i] /= (double)source->samples;
    TRY(device_alloc(lane, &samples->offsets, DOUBLES(c)));
    return lane_copy(lane, samples->offsets, mean, DOUBLES(c));
}

enum status gpu_scatter(struct gpu_samples *samples, double *sums) {
    int width = samples->held.width;
    return sum_over_chunks(samples, 0, launch_add_scatter, scatter_parts(width),
                           (int64_t)width * width, sums);
}

enum status gpu_transform(struct gpu_samples *samples, const double *matrix, int64_t rows) {
    TRY(gpu_send_matrix(samples, matrix, rows));
    FOR_EACH_CHUNK(samples, first) {
        struct device_samples chunk;
        TRY(gpu_fetch(samples, first, samples->chunk_samples, (int)rows, &chunk));
        TRY(convert(samples, chunk, samples_from(samples->held, first, chunk.count), NULL));
    }
    samples->source = NULL;
    samples->offsets = NULL;
    samples->held.width = (int)rows;
    return lane_finish(samples->lane);
}

enum status gpu_side_sums(struct gpu_samples *samples, const double *weights,
                          struct side_sums *sums) {
    int width = samples->held.width;
    TRY(gpu_send_matrix(samples, weights, width));
    return sum_over_chunks(samples, width, launch_add_sides, COLUMN_PARTS,
                           (int64_t)SIDE_SUM_COUNT * width, (double *)sums);
}

enum status gpu_project(struct gpu_samples *samples, const double *weights, int64_t first,
                        int64_t count, double *values) {
    int width = samples->held.width;
    struct device_samples chunk;
    TRY(gpu_send_matrix(samples, weights, width));
    for (int64_t done = 0; done < count; done += chunk.count) {
        TRY(gpu_fetch(samples, first + done, count - done, width, &chunk));
        TRY(lane_copy(samples->lane, values + done * width, chunk.values,
                      DOUBLES(chunk.count * width)));
    }
    return lane_finish(samples->lane);
}
