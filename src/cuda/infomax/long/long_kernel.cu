/* The fused engine for long blocks, in double, on a card with a copy engine for shared memory.
 *
 * As in wide_kernel.cu, whose sign estimates it shares, one persistent kernel runs a segment on the
 * whole GPU. long_layout.cuh has the split. */
#include "cuda/infomax/fused/wide_signs.cuh"
#include "cuda/infomax/long/long_bias.cuh"
#include "cuda/infomax/long/long_samples.cuh"
#include "cuda/infomax/long/long_weights.cuh"
#include "cuda/runtime/launch.cuh"

namespace {

/* Later desktop cards have the instructions, but neither the shared memory nor the speed. */
__host__ __device__ constexpr bool exists_in(int code) {
    return code >= 90 && code < 110;
}

/* Fills what is relayed as earlier blocks would have. */
template <class Shape> __device__ void make_stale(const long_seat<Shape> &seat) {
    constexpr int MATRIX = 2 * Shape::MATRIX_PAIRS;
    const long_workspace<Shape> &work = seat.work;
    seat.make_stale(work.moment_parts, Shape::RANKS * MATRIX, seat.tag(-1));
    seat.make_stale(work.moments, MATRIX, seat.tag(-1));
    seat.make_stale(work.gram, MATRIX, seat.tag(-1));
    seat.make_stale(work.bias_products, Shape::SIDE, seat.tag(-1));
    seat.make_stale(work.transposed[seat.tag(-1)], MATRIX, seat.paired_tag(-1));
    seat.make_stale(work.biases[seat.tag(-1)], Shape::SIDE, seat.paired_tag(-1));
    for (int earlier = 1; earlier <= 2; earlier++)
        seat.make_stale(work.margin_parts[seat.tag(-earlier)], Shape::RANKS * MARGINS * Shape::SIDE,
                        seat.paired_tag(-earlier));
}

template <class Shape>
__device__ __forceinline__ void train(long_seat<Shape> &seat, segment_blocks segment) {
    sample_products<Shape> products{seat, {seat, segment}};
    weight_mover<Shape> weights{seat};
    const bias_mover<Shape> bias{seat};
    wide_estimator<double> estimator{seat};

    seat.take_seats();
    products.slots.start();
    make_stale(seat);
    weights.share(0);
    bias.load_state();
    estimator.load_state();
    seat.barrier.sync();
    seat.cycles.start();

    for (int block = 0; block < segment.count; block++) {
        gram_product<Shape> gram(seat);
        products.project(block, gram);
        estimator.judge();
        seat.meet(1);
        products.score();
        if constexpr (Shape::MOVES_ROWS) { /* the Gram matrix must be there before M */
            gram.finish();
            seat.meet(2);
            gram.send();
            products.send_margins();
            products.send_moments(gram);
            seat.cycles.lap(3);
            auto margins = bias.ask_for_margins();
            estimator.settle();
            weights.form_step();
            seat.meet(6);
            weights.move();
            bias.add_up(margins);
            products.slots.prefetch();
            seat.cycles.lap(7);
        } else { /* it is finished while the parts of M travel */
            gram.template advance<2>();
            seat.meet(2);
            products.send_margins();
            products.send_moments(gram);
            seat.meet(3);
            auto margins = bias.ask_for_margins();
            gram.finish();
            seat.meet(4);
            gram.send();
            estimator.settle();
            bias.add_up(margins);
            weights.add_up_moments();
            seat.cycles.lap(5);
            products.slots.prefetch();
            weights.form_step();
            seat.meet(6);
            weights.move();
            products.slots.copy(products.FREED_EARLY, products.SINGLES);
            seat.meet(7);
        }
        seat.go_to_next_block();
        if (estimator.schedule.due == segment.done + block + 1)
            estimator.template start<MOST_PANELS * Shape::TILES / BAND_TILES>();
    }
    __syncthreads();
    products.slots.stop();
    weights.store_state();
    bias.store_state();
    estimator.store_state();
    seat.cycles.print("await W, U, tanh, M, Gram, sum of M, step, move, judging", segment.count);
}

template <class Shape>
__global__ void __launch_bounds__(BAND_THREADS, 1)
    long_blocks(const GRID_CONSTANT device_training training,
                const GRID_CONSTANT long_workspace<Shape> work, segment_blocks segment) {
    if constexpr (exists_in(COMPILED_CODE)) {
        long_seat<Shape> seat{
            {training, work, {Shape::GRID.bands, Shape::GRID.ranks}}, work, int(segment.done % 4)};
        train(seat, segment);
    }
}

template <class... Shapes> struct shape_list {
    /* Takes the first that holds the training, if any does. */
    template <class Action>
    static cudaError_t with_first(const device_training &training, Action action) {
        cudaError_t error = cudaSuccess;
        (void)((training.padded <= Shapes::SIDE &&
                training.plan.block <= Shapes::RANKS * Shapes::PANELS * SQUARE &&
                (error = action(Shapes{}), true)) ||
               ...);
        return error;
    }
};

using shapes = shape_list<long_shape<64, 5>, long_shape<64, 10>, long_shape<128, 7>,
                          long_shape<128, 9>, long_shape<128, 12>, long_shape<256, 9>>;

template <class Shape> persistent_launch launch_of(cudaStream_t stream) {
    return {Shape::GROUPS * Shape::RANKS, Shape::IN_PAIRS ? 2 : 1, BAND_THREADS,
            LONG_SHARED_BYTES<Shape>, stream};
}

} // namespace

cudaError_t long_prepare(const device_training *training, const card_limits *limits,
                         long_fit *fit) {
    *fit = {};
    return shapes::with_first(*training, [&](auto shape) {
        using Shape = decltype(shape);
        constexpr int THREAD_BLOCKS = Shape::GROUPS * Shape::RANKS;
        bool can_run = exists_in(limits->code) && THREAD_BLOCKS <= limits->multiprocessors;
        if (can_run)
            RETURN_IF_FAILED(launch_of<Shape>(nullptr).prepare(long_blocks<Shape>, &can_run));
        if (can_run)
            *fit = {THREAD_BLOCKS, long_workspace<Shape>(nullptr).bytes};
        return cudaSuccess;
    });
}

cudaError_t launch_long(const device_training *training, segment_blocks segment, void *workspace,
                        cudaStream_t stream) {
    return shapes::with_first(*training, [&](auto shape) {
        using Shape = decltype(shape);
        long_workspace<Shape> work(workspace);
        RETURN_IF_FAILED(cudaMemsetAsync(work.flags, 0, sizeof *work.flags, stream));
        return launch_of<Shape>(stream).start(long_blocks<Shape>, *training, work, segment);
    });
}
