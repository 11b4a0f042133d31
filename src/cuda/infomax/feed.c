/* Shuffled blocks for the engines, one segment ahead of the training. */
#include "cuda/runtime/trainer.h"

enum { MOST_LISTED_ROWS = 1 << 20 }; /* keeps a launch short when blocks are large */

enum status device_shuffle_alloc(struct gpu_trainer *gpu, struct shuffle *order) {
    *order = (struct shuffle){.samples = gpu->data.count, .side = shuffle_side(gpu->data.count)};
    return device_alloc(&gpu->lane, &order->table,
                        sizeof *order->table * SHUFFLE_ROUNDS * order->side);
}

size_t fed_bytes(const struct gpu_trainer *gpu, bool is_listed, int64_t rows) {
    const struct device_training *training = &gpu->training;
    return (size_t)rows *
           (is_listed ? sizeof(int64_t) : (size_t)training->pitch * real_bytes(training->narrow));
}

enum status feed_rows(struct gpu_trainer *gpu, bool is_listed, struct shuffle order, int64_t first,
                      int length, int blocks, void *buffer, cudaStream_t stream) {
    if (is_listed)
        CUDA_TRY(gpu->base.cx,
                 launch_list(gpu->data, order, first, length, blocks, buffer, stream));
    else
        CUDA_TRY(gpu->base.cx, launch_gather(gpu->data, order, first, length, blocks, buffer,
                                             &gpu->training, stream));
    return STATUS_OK;
}

static int64_t blocks_per_pass(const struct gpu_trainer *gpu) {
    return gpu->training.plan.samples / gpu->training.plan.block;
}

static int blocks_in(const struct gpu_trainer *gpu, struct segment segment) {
    return (int)smaller(blocks_per_pass(gpu) - segment.first_block, gpu->feed.segment_blocks);
}

enum status feed_start(struct gpu_trainer *gpu) {
    struct context *cx = gpu->base.cx;
    struct feed *feed = &gpu->feed;
    size_t block_bytes = fed_bytes(gpu, gpu->lists_blocks, gpu->training.padded_block);
    int64_t blocks = gpu->memory.segment_bytes / (int64_t)block_bytes;
    if (gpu->lists_blocks)
        blocks = smaller(blocks, MOST_LISTED_ROWS / gpu->training.padded_block);
    feed->segment_blocks =
        (int)larger(1, smaller(blocks, smaller(blocks_per_pass(gpu), gpu->engine->most_blocks)));
    feed->held.restart = -1;

    CUDA_TRY(cx, cudaStreamCreateWithFlags(&feed->stream, cudaStreamNonBlocking));
    TRY(device_shuffle_alloc(gpu, &feed->order));
    for (int buffer = 0; buffer < 2; buffer++) {
        TRY(device_alloc(&gpu->lane, &feed->buffers[buffer],
                         block_bytes * (size_t)feed->segment_blocks));
        CUDA_TRY(cx, cudaEventCreateWithFlags(&feed->filled[buffer], cudaEventDisableTiming));
        CUDA_TRY(cx, cudaEventCreateWithFlags(&feed->consumed[buffer], cudaEventDisableTiming));
        CUDA_TRY(cx,
                 cudaEventRecord(feed->consumed[buffer], gpu->lane.stream)); /* once it is zeroed */
    }
    return STATUS_OK;
}

static enum status fill(struct gpu_trainer *gpu, struct segment segment) {
    struct context *cx = gpu->base.cx;
    struct feed *feed = &gpu->feed;
    const struct infomax_plan *plan = &gpu->training.plan;
    int buffer = !feed->newest;
    CUDA_TRY(cx, cudaStreamWaitEvent(feed->stream, feed->consumed[buffer], 0));
    if (segment.first_block == 0)
        CUDA_TRY(cx, launch_draw_shuffle(
                         feed->order, plan->seed,
                         shuffle_subsequence(segment.restart, segment.pass, SHUFFLE_BLOCKS),
                         feed->stream));
    TRY(feed_rows(gpu, gpu->lists_blocks, feed->order, segment.first_block * plan->block,
                  (int)plan->block, blocks_in(gpu, segment), feed->buffers[buffer], feed->stream));
    CUDA_TRY(cx, cudaEventRecord(feed->filled[buffer], feed->stream));
    feed->newest = buffer;
    feed->held = segment;
    return STATUS_OK;
}

enum status feed_take(struct gpu_trainer *gpu, struct segment segment, int *buffer, int *count) {
    struct feed *feed = &gpu->feed;
    if (feed->held.restart != segment.restart || feed->held.pass != segment.pass ||
        feed->held.first_block != segment.first_block)
        TRY(fill(gpu, segment));
    *buffer = feed->newest;
    *count = blocks_in(gpu, segment);
    CUDA_TRY(gpu->base.cx, cudaStreamWaitEvent(gpu->lane.stream, feed->filled[*buffer], 0));
    return STATUS_OK;
}

enum status feed_advance(struct gpu_trainer *gpu) {
    struct feed *feed = &gpu->feed;
    CUDA_TRY(gpu->base.cx, cudaEventRecord(feed->consumed[feed->newest], gpu->lane.stream));
    struct segment next = feed->held;
    next.first_block += feed->segment_blocks;
    if (next.first_block >= blocks_per_pass(gpu))
        next = (struct segment){next.restart, next.pass + 1, 0};
    return fill(gpu, next);
}

void feed_stop(struct gpu_trainer *gpu) {
    struct feed *feed = &gpu->feed;
    for (int buffer = 0; buffer < 2; buffer++) {
        if (feed->filled[buffer])
            (void)cudaEventDestroy(feed->filled[buffer]);
        if (feed->consumed[buffer])
            (void)cudaEventDestroy(feed->consumed[buffer]);
    }
    if (!feed->stream)
        return;
    (void)cudaStreamSynchronize(feed->stream); /* its buffers may go to another lane */
    (void)cudaStreamDestroy(feed->stream);
}
