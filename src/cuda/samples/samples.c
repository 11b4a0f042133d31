#include "cuda/samples/samples.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "cuda/runtime/memory_plan.h"
#include "cuda/samples/kernels.h"

_Static_assert(sizeof(struct side_sums) == DOUBLES(SIDE_SUM_COUNT), "the kernel writes doubles");

/* For each channel: its offset and two more numbers, or its offset, scale and figures. */
enum { VECTORS = 2 + sizeof(struct distribution_figures) / sizeof(double) };

#define FOR_EACH_CHUNK(samples, first)                                                             \
    for (int64_t first = 0; (first) < (samples)->held.count; (first) += (samples)->chunk_samples)

/* The length of a chunk decides the order of the sums. It follows the channels, through the
 * pitch, and not the components. */
enum status gpu_samples_start(struct gpu_samples *samples) {
    int64_t c = samples->held.pitch, matrix = c * (c + SIDE_SUM_COUNT);
    samples->columns = c;
    samples->chunk_samples = chunk_samples(c, samples->held.count);
    TRY(device_alloc(samples->lane, &samples->matrix, DOUBLES(matrix + VECTORS * c)));
    samples->vectors = samples->matrix + matrix;
    return STATUS_OK;
}

static double *vector(const struct gpu_samples *samples, int64_t number) {
    return samples->vectors + number * samples->columns;
}

static enum status need_chunk(struct gpu_samples *samples, double **chunk) {
    return *chunk ? STATUS_OK
                  : device_alloc(samples->lane, chunk,
                                 DOUBLES(samples->chunk_samples * samples->columns));
}

static enum status convert(const struct gpu_samples *samples, struct device_samples from,
                           struct device_samples to) {
    CUDA_TRY(samples->lane->cx, launch_convert(from, to, NULL, samples->lane->stream));
    return STATUS_OK;
}

/* Up to a chunk of the samples, together in device memory. */
static enum status reach(struct gpu_samples *samples, int64_t first, int64_t most,
                         struct sample_chunk *chunk) {
    struct device_samples held =
        samples_from(samples->held, first, smaller(most, samples->chunk_samples));
    *chunk = (struct sample_chunk){held, samples->offsets};
    if (!samples->streams && !held.drawn)
        return STATUS_OK;
    TRY(need_chunk(samples, &samples->staged));
    chunk->stored = (struct device_samples){samples->staged, held.count, held.width, held.width,
                                            .narrow = held.narrow};
    return convert(samples, held, chunk->stored);
}

/* Replaces a chunk by its product with rows of the matrix. Only sphering rounds nothing. */
static enum status multiply(struct gpu_samples *samples, int rows, bool narrow,
                            struct sample_chunk *chunk) {
    TRY(need_chunk(samples, &samples->product));
    struct device_samples product = {samples->product, chunk->stored.count, rows, rows,
                                     .narrow = narrow};
    CUDA_TRY(samples->lane->cx,
             launch_transform(*chunk, samples->matrix, product,
                              samples->held.narrow && !samples->offsets, samples->lane->stream));
    *chunk = (struct sample_chunk){product, NULL};
    return STATUS_OK;
}

enum status gpu_fetch(struct gpu_samples *samples, int64_t first, int64_t most, int rows,
                      struct device_samples *chunk) {
    struct sample_chunk reached;
    TRY(reach(samples, first, most, &reached));
    TRY(multiply(samples, rows, false, &reached));
    *chunk = reached.stored;
    return STATUS_OK;
}

enum status gpu_send_matrix(struct gpu_samples *samples, const double *matrix, int64_t rows) {
    return lane_copy(samples->lane, samples->matrix, matrix, DOUBLES(rows * samples->held.width));
}

/* One sum over all samples, or over their products with the weights. */
struct summing {
    enum { SUM_COLUMNS, SUM_SIDES, SUM_SCATTER, SUM_SCORES } kind;
    const double *weights;
    struct device_score score;
};

static cudaError_t add_chunk(const struct gpu_samples *samples, const struct summing *summing,
                             struct sample_chunk chunk, int parts) {
    cudaStream_t stream = samples->lane->stream;
    switch (summing->kind) {
    case SUM_COLUMNS:
        return launch_add_columns(chunk, samples->parts, stream);
    case SUM_SIDES:
        return launch_add_sides(chunk, samples->parts, stream);
    case SUM_SCATTER:
        return launch_add_scatter(chunk, parts, samples->parts, stream);
    default:
        return launch_add_score_products(chunk, summing->score, parts, samples->parts, stream);
    }
}

static enum status sum_over_chunks(struct gpu_samples *samples, struct summing summing,
                                   double *sums) {
    struct gpu_lane *lane = samples->lane;
    int width = samples->held.width;
    bool is_square = summing.kind == SUM_SCATTER || summing.kind == SUM_SCORES;
    int64_t columns = is_square ? width : summing.kind == SUM_SIDES ? SIDE_SUM_COUNT : 1;
    int64_t length = width * columns;
    int square_parts = chunk_parts(width, samples->chunk_samples);
    int parts = is_square ? square_parts : COLUMN_PARTS;
    if (!samples->parts)
        TRY(device_alloc(lane, &samples->parts,
                         DOUBLES(width * larger((int64_t)square_parts * width,
                                                (int64_t)COLUMN_PARTS * SIDE_SUM_COUNT))));
    if (summing.weights)
        TRY(gpu_send_matrix(samples, summing.weights, width));
    CUDA_TRY(lane->cx, cudaMemsetAsync(samples->parts, 0, DOUBLES(parts * length), lane->stream));
    FOR_EACH_CHUNK(samples, first) {
        struct sample_chunk chunk;
        TRY(reach(samples, first, samples->chunk_samples, &chunk));
        if (summing.weights)
            TRY(multiply(samples, width, samples->works_narrow, &chunk));
        CUDA_TRY(lane->cx, add_chunk(samples, &summing, chunk, parts));
    }
    CUDA_TRY(lane->cx,
             launch_add_parts(samples->parts, false, parts, length, samples->matrix, lane->stream));
    TRY(lane_copy(lane, sums, samples->matrix, DOUBLES(length)));
    return lane_finish(lane);
}

/* Nothing is rounded before it is sphered: the mean is subtracted as chunks are read. */
enum status gpu_centre(struct gpu_samples *samples, double *mean) {
    struct gpu_lane *lane = samples->lane;
    int64_t c = samples->held.width;
    TRY(sum_over_chunks(samples, (struct summing){.kind = SUM_COLUMNS}, mean));
    for (int64_t i = 0; i < c; i++)
        mean[i] /= (double)samples->held.count;
    samples->offsets = vector(samples, 0);
    return lane_copy(lane, samples->offsets, mean, DOUBLES(c));
}

enum status gpu_scatter(struct gpu_samples *samples, double *sums) {
    int64_t width = samples->held.width;
    TRY(sum_over_chunks(samples, (struct summing){.kind = SUM_SCATTER}, sums));
    linalg_mirror_upper(sums, width);
    return STATUS_OK;
}

/* Old values lie after each sample, which a copy of whole vectors would bring. */
static enum status clear_unused_columns(const struct gpu_samples *samples) {
    const struct device_samples *held = &samples->held;
    size_t element = real_bytes(held->narrow), unused = (size_t)(held->pitch - held->width);
    if (unused > 0 && !samples->streams)
        CUDA_TRY(samples->lane->cx,
                 cudaMemset2DAsync(real_at(held->values, held->width, held->narrow),
                                   element * (size_t)held->pitch, 0, element * unused,
                                   (size_t)held->count, samples->lane->stream));
    return STATUS_OK;
}

enum status gpu_transform(struct gpu_samples *samples, const double *matrix,
                          struct device_samples to, bool streams) {
    TRY(gpu_send_matrix(samples, matrix, to.width));
    FOR_EACH_CHUNK(samples, first) {
        struct device_samples chunk;
        TRY(gpu_fetch(samples, first, samples->chunk_samples, to.width, &chunk));
        TRY(convert(samples, chunk, samples_from(to, first, chunk.count)));
    }
    samples->offsets = NULL;
    samples->held = to;
    samples->streams = streams;
    TRY(clear_unused_columns(samples));
    return lane_finish(samples->lane);
}

enum status gpu_side_sums(struct gpu_samples *samples, const double *weights,
                          struct side_sums *sums) {
    return sum_over_chunks(samples, (struct summing){SUM_SIDES, .weights = weights},
                           (double *)sums);
}

enum status gpu_score_products(struct gpu_samples *samples, const struct score_rule *rule,
                               double *sums) {
    double *bias = vector(samples, 1), *signs = vector(samples, 2);
    TRY(lane_copy(samples->lane, bias, rule->bias, DOUBLES(samples->held.width)));
    TRY(lane_copy(samples->lane, signs, rule->signs, DOUBLES(samples->held.width)));
    return sum_over_chunks(
        samples, (struct summing){SUM_SCORES, rule->weights, {bias, signs, rule->extended}}, sums);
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

static enum status describe_group(struct gpu_samples *samples, const double *weights,
                                  int64_t first_in_group, struct device_time_courses group) {
    struct gpu_lane *lane = samples->lane;
    group.scales += first_in_group;
    group.figures += first_in_group;
    if (weights)
        TRY(gpu_send_matrix(samples, weights + first_in_group * samples->held.width, group.count));
    FOR_EACH_CHUNK(samples, first) {
        struct sample_chunk chunk;
        TRY(reach(samples, first, samples->chunk_samples, &chunk));
        if (weights) {
            TRY(multiply(samples, group.count, samples->works_narrow, &chunk));
        } else {
            chunk.stored.values = real_at(chunk.stored.values, first_in_group, chunk.stored.narrow);
            chunk.stored.width = group.count;
            chunk.offsets += first_in_group;
        }
        CUDA_TRY(lane->cx, launch_make_keys(chunk, group, first, lane->stream));
    }
    CUDA_TRY(lane->cx, launch_describe(group, lane->stream));
    return STATUS_OK;
}

enum status gpu_describe_time_courses(struct gpu_samples *samples,
                                      const struct time_courses *time_courses) {
    struct gpu_lane *lane = samples->lane;
    int64_t count = time_courses->count, length = samples->held.count;
    int64_t at_once = divide_up(count, divide_up(count, samples->sorted_at_once));
    struct device_time_courses group = {.samples = (int)length,
                                        .scales = vector(samples, 1),
                                        .gain = time_courses->gain,
                                        .figures =
                                            (struct distribution_figures *)vector(samples, 2)};
    double *scales = context_doubles(lane->cx, count);
    if (!scales)
        return FAIL_MEMORY(lane->cx);
    for (int64_t k = 0; k < count; k++)
        scales[k] = 1 / time_courses->units[k];
    TRY(lane_copy(lane, vector(samples, 1), scales, DOUBLES(count)));
    TRY(device_alloc(lane, &group.keys, (size_t)(at_once * length) * SORTED_VALUE_BYTES));
    group.spare_keys = group.keys + at_once * length;
    for (int64_t first = 0; first < count; first += at_once) {
        group.count = (int)smaller(at_once, count - first);
        TRY(describe_group(samples, time_courses->weights, first, group));
    }
    TRY(lane_copy(lane, time_courses->figures, group.figures,
                  (size_t)count * sizeof *group.figures));
    return lane_finish(lane);
}
