/* Block updates as matrix products, captured as CUDA graphs. Runs any size on any GPU. */
#include "cuda/runtime/blas.h"

enum { MOST_BLOCKS = 32 }; /* a power of two */

/* cuBLAS fills the card with a product of more terms per multiprocessor, and splits a longer sum.
 */
enum { SMALL_PRODUCT_TERMS = 320000, SMALL_PRODUCT_INNER = 2048 };

struct graphs {
    struct cublas main, side; /* the side stream exists only where estimates overlap blocks */
    cudaEvent_t fork, join;   /* between the two, while a graph is captured */
    void *scores, *projected; /* Z directly above U, each padded x padded_block */
    void *gradient, *step;    /* twice padded x padded */
    void *pool_projected;     /* padded x padded_slice; null where our own kernel needs none */
    void *power_sums;
    int power_parts;

    /* Captured on first use, for each feed buffer. */
    cudaGraphExec_t runs[2][2 * MOST_BLOCKS]; /* aligned 2^k blocks, as a binary heap */
    cudaGraphExec_t estimated_runs[2][2]
                                  [POOL_SLICES]; /* a whole or short segment, by first slice */
};

static const void *block_at(const struct gpu_trainer *gpu, const void *samples, int block) {
    return real_at(samples, block * block_values(&gpu->training), gpu->training.narrow);
}

static enum status start_side_stream(struct gpu_trainer *gpu, struct graphs *graphs) {
    struct context *cx = gpu->base.cx;
    CUDA_TRY(cx, cudaStreamCreateWithFlags(&graphs->side.stream, cudaStreamNonBlocking));
    CUDA_TRY(cx, cudaEventCreateWithFlags(&graphs->fork, cudaEventDisableTiming));
    CUDA_TRY(cx, cudaEventCreateWithFlags(&graphs->join, cudaEventDisableTiming));
    return cublas_start(gpu, &graphs->side, graphs->side.stream, gpu->training.narrow);
}

static enum status start_estimates(struct gpu_trainer *gpu, struct graphs *graphs) {
    const struct device_training *training = &gpu->training;
    size_t rows = (size_t)training->padded;
    bool sums_at_once = false;
    if (gpu->has_tensor_doubles)
        CUDA_TRY(gpu->base.cx, power_sums_prepare(&sums_at_once));
    graphs->power_parts = sums_at_once ? (int)divide_up(training->slice, POWER_SUM_SAMPLES) : 1;
    TRY(device_alloc(&gpu->lane, &graphs->power_sums, 2 * rows * DOUBLES(graphs->power_parts)));
    if (!sums_at_once)
        TRY(device_alloc(&gpu->lane, &graphs->pool_projected,
                         real_bytes(training->narrow) * rows * (size_t)training->padded_slice));
    bool latency_bound = gpu->has_fast_doubles || training->narrow;
    return training->plan.extended == 1 && latency_bound ? start_side_stream(gpu, graphs)
                                                         : STATUS_OK;
}

static enum status start(struct gpu_trainer *gpu) {
    const struct device_training *training = &gpu->training;
    size_t column = real_bytes(training->narrow) * (size_t)training->padded;
    struct graphs *graphs = context_alloc(gpu->base.cx, 1, sizeof *graphs);
    if (!graphs)
        return FAIL_MEMORY(gpu->base.cx);
    gpu->engine_data = graphs;
    TRY(device_alloc(&gpu->lane, &graphs->scores, 2 * column * (size_t)training->padded_block));
    graphs->projected = (char *)graphs->scores + column * (size_t)training->padded_block;
    TRY(device_alloc(&gpu->lane, &graphs->gradient, 2 * column * (size_t)training->padded));
    TRY(device_alloc(&gpu->lane, &graphs->step, 2 * column * (size_t)training->padded));
    if (training->pool)
        TRY(start_estimates(gpu, graphs));
    return cublas_start(gpu, &graphs->main, gpu->lane.stream, training->narrow);
}

static enum status multiply(const struct gpu_trainer *gpu, const struct cublas *cublas,
                            void *product, struct device_matrix left, struct device_matrix right,
                            bool transposed, int rows, int inner, int columns) {
    if (!cublas->narrow || inner > SMALL_PRODUCT_INNER ||
        (int64_t)rows * inner * columns / gpu->limits.multiprocessors > SMALL_PRODUCT_TERMS)
        return cublas_multiply(cublas, product, left, right, transposed, rows, inner, columns);
    CUDA_TRY(cublas->cx, launch_small_product(product, left, right, transposed, rows, inner,
                                              columns, cublas->stream));
    return STATUS_OK;
}

static enum status project(const struct gpu_trainer *gpu, const struct cublas *cublas,
                           void *projected, const void *samples, int count) {
    int n = gpu->training.padded;
    return multiply(gpu, cublas, projected,
                    (struct device_matrix){gpu->training.working_weights, n},
                    (struct device_matrix){samples, gpu->training.pitch}, true, n, n, count);
}

/* All of an update but the change to W. */
static enum status queue_step(struct gpu_trainer *gpu, const void *samples, bool late_signs) {
    const struct graphs *graphs = gpu->engine_data;
    const struct device_training *training = &gpu->training;
    int n = training->padded, block = training->padded_block, rows = late_signs ? 2 * n : n;
    TRY(project(gpu, &graphs->main, graphs->projected, samples, block));
    CUDA_TRY(gpu->base.cx, launch_score(training, graphs->projected, graphs->scores, late_signs,
                                        gpu->lane.stream));
    TRY(multiply(gpu, &graphs->main, graphs->gradient,
                 (struct device_matrix){graphs->scores, block},
                 (struct device_matrix){graphs->projected, block}, true, rows, block, n));
    return multiply(gpu, &graphs->main, graphs->step, (struct device_matrix){graphs->gradient, n},
                    (struct device_matrix){training->working_weights, n}, false, rows, n, n);
}

static enum status offer_estimate(struct gpu_trainer *gpu, const struct cublas *cublas,
                                  int64_t block_number) {
    const struct graphs *graphs = gpu->engine_data;
    const struct device_training *training = &gpu->training;
    struct context *cx = gpu->base.cx;
    const void *slice =
        real_at(training->pool, pool_offset(training, block_number), training->narrow);
    if (graphs->pool_projected) {
        TRY(project(gpu, cublas, graphs->pool_projected, slice, training->padded_slice));
        CUDA_TRY(cx, launch_sum_projected(training, graphs->pool_projected, graphs->power_sums,
                                          cublas->stream));
    } else {
        CUDA_TRY(cx, launch_power_sums(training, slice, graphs->power_sums, cublas->stream));
    }
    CUDA_TRY(cx,
             launch_judge_signs(training, graphs->power_sums, graphs->power_parts, cublas->stream));
    return STATUS_OK;
}

static enum status queue_blocks(struct gpu_trainer *gpu, struct segment_blocks run) {
    const struct graphs *graphs = gpu->engine_data;
    for (int block = 0; block < run.count; block++) {
        TRY(queue_step(gpu, block_at(gpu, run.samples, block), false));
        CUDA_TRY(gpu->base.cx,
                 launch_update(&gpu->training, graphs->step, false, gpu->lane.stream));
    }
    return STATUS_OK;
}

/* While signs flicker, every block has an estimate that takes as long as the block. The signs only
 * scale rows, so the next block's products can run beside the estimate, and wait for it last. */
static enum status queue_estimated_blocks(struct gpu_trainer *gpu, struct segment_blocks run) {
    struct context *cx = gpu->base.cx;
    const struct graphs *graphs = gpu->engine_data;
    /* Late signs here too, so that rounding does not depend on where segments begin. */
    TRY(queue_step(gpu, run.samples, true));
    CUDA_TRY(cx, launch_update(&gpu->training, graphs->step, true, gpu->lane.stream));
    for (int block = 1; block < run.count; block++) {
        CUDA_TRY(cx, cudaEventRecord(graphs->fork, gpu->lane.stream));
        TRY(queue_step(gpu, block_at(gpu, run.samples, block), true));
        CUDA_TRY(cx, cudaStreamWaitEvent(graphs->side.stream, graphs->fork, 0));
        TRY(offer_estimate(gpu, &graphs->side, run.done + block));
        CUDA_TRY(cx, cudaEventRecord(graphs->join, graphs->side.stream));
        CUDA_TRY(cx, cudaStreamWaitEvent(gpu->lane.stream, graphs->join, 0));
        CUDA_TRY(cx, launch_update(&gpu->training, graphs->step, true, gpu->lane.stream));
    }
    return offer_estimate(gpu, &graphs->main, run.done + run.count);
}

typedef enum status queue_function(struct gpu_trainer *gpu, struct segment_blocks run);

static enum status capture(struct gpu_trainer *gpu, queue_function *queue,
                           struct segment_blocks run, cudaGraphExec_t *captured) {
    struct context *cx = gpu->base.cx;
    cudaGraph_t graph = NULL;
    enum status status = STATUS_OK;
    cublas_begin_capture();
    cudaError_t error = cudaStreamBeginCapture(gpu->lane.stream, cudaStreamCaptureModeRelaxed);
    if (error == cudaSuccess) {
        status = queue(gpu, run);
        error = cudaStreamEndCapture(gpu->lane.stream, &graph);
    }
    cublas_end_capture();
    if (status == STATUS_OK && error == cudaSuccess)
        error =
            cudaGraphInstantiateWithFlags(captured, graph, cudaGraphInstantiateFlagUseNodePriority);
    if (graph)
        (void)cudaGraphDestroy(graph);
    return status != STATUS_OK ? status : cuda_status(cx, error, "capturing a graph");
}

static enum status replay(struct gpu_trainer *gpu, queue_function *queue, struct segment_blocks run,
                          cudaGraphExec_t *captured) {
    if (!*captured)
        TRY(capture(gpu, queue, run, captured));
    CUDA_TRY(gpu->base.cx, cudaGraphLaunch(*captured, gpu->lane.stream));
    return STATUS_OK;
}

static enum status replay_blocks(struct gpu_trainer *gpu, int buffer, int first, int end) {
    struct graphs *graphs = gpu->engine_data;
    for (int count; first < end; first += count) {
        for (count = MOST_BLOCKS; first % count || first + count > end;)
            count /= 2;
        struct segment_blocks run = {.samples = block_at(gpu, gpu->feed.buffers[buffer], first),
                                     .count = count};
        TRY(replay(gpu, queue_blocks, run, &graphs->runs[buffer][(MOST_BLOCKS + first) / count]));
    }
    return STATUS_OK;
}

/* The interval only ever doubles, so each estimate falls on a multiple of the interval at the
 * start of the pass. The host offers one at all of these, and the device takes those that are
 * due. */
static enum status run_segment(struct gpu_trainer *gpu, int buffer, int count, int64_t done) {
    struct graphs *graphs = gpu->engine_data;
    int64_t interval = gpu->schedule.interval;
    if (interval == 1 && graphs->side.stream)
        return replay(gpu, queue_estimated_blocks,
                      (struct segment_blocks){gpu->feed.buffers[buffer], NULL, count, done},
                      &graphs->estimated_runs[buffer][count < gpu->feed.segment_blocks]
                                             [pool_slice_after(done, 1)]);
    int first = 0;
    if (interval > 0)
        for (int64_t end = interval - done % interval; end <= count; end += interval) {
            TRY(replay_blocks(gpu, buffer, first, (int)end));
            TRY(offer_estimate(gpu, &graphs->main, done + end));
            first = (int)end;
        }
    return replay_blocks(gpu, buffer, first, count);
}

static void destroy_graphs(cudaGraphExec_t *captured, int count) {
    for (int k = 0; k < count; k++)
        if (captured[k])
            (void)cudaGraphExecDestroy(captured[k]);
}

static void stop(struct gpu_trainer *gpu) {
    struct graphs *graphs = gpu->engine_data;
    if (!graphs)
        return;
    for (int buffer = 0; buffer < 2; buffer++) {
        destroy_graphs(graphs->runs[buffer], 2 * MOST_BLOCKS);
        destroy_graphs(graphs->estimated_runs[buffer][0], POOL_SLICES);
        destroy_graphs(graphs->estimated_runs[buffer][1], POOL_SLICES);
    }
    cublas_stop(&graphs->main);
    cublas_stop(&graphs->side);
    if (graphs->fork)
        (void)cudaEventDestroy(graphs->fork);
    if (graphs->join)
        (void)cudaEventDestroy(graphs->join);
    if (graphs->side.stream)
        (void)cudaStreamDestroy(graphs->side.stream);
}

static enum status make_offer(struct gpu_trainer *gpu, struct offer *offer) {
    (void)gpu;
    offer->is_fastest = true;
    return STATUS_OK;
}

const struct engine graph_engine = {
    .name = "graph",
    .option = ENGINE_GRAPH,
    .most_blocks = MOST_BLOCKS,
    .can_work_narrow = true,
    .offer = make_offer,
    .start = start,
    .run = run_segment,
    .stop = stop,
};
