/* The fused engine where a few thread blocks cannot hold their share of a block and of W.
 *
 * One persistent kernel still runs a segment, but each product is spread over the whole GPU.
 * wide_layout.cuh has the split, wide_update.cuh an update and wide_signs.cuh an estimate.
 * wide_pieces.cuh and wide_product.cuh form a product, and wide_relay.cuh takes it to the next.
 * Up to 128 components, a large card updates by wide_tile_update.cuh instead. With long blocks,
 * wide_split.cuh shares out T. */
#include "cuda/infomax/fused/wide_signs.cuh"
#include "cuda/infomax/fused/wide_tile_update.cuh"
#include "cuda/runtime/launch.cuh"
#include "cuda/runtime/precision.cuh"

namespace {

/* Cooperative launches came with sm_60, and tensor cores for doubles with sm_80. */
template <class Real> constexpr int LEAST_CODE = IS_FLOAT<Real> ? 60 : 80;

template <class Updater, class Real>
__device__ __forceinline__ void train(wide_thread<Real> &own, const wide_workspace<Real> &work,
                                      segment_blocks segment) {
    Updater updater{own, work, segment};
    wide_estimator<Real> estimator{own};
    own.take_seats();
    updater.load_state();
    estimator.load_state();
    own.barrier.sync();
    own.cycles.start();

    for (int block = 0; block < segment.count; block++) {
        bool is_last = block + 1 == segment.count;
        updater.score(block, [&] { estimator.judge(); });
        updater.form_factor([&] {
            estimator.settle();
            updater.prefetch_after(block);
        });
        bool estimate_is_due = estimator.schedule.due == segment.done + block + 1;
        updater.move_weights_and_bias(is_last, [&] {
            if (estimate_is_due)
                estimator.prefetch();
        });
        updater.number++;
        if (estimate_is_due)
            estimator.template start<Updater::ESTIMATE_PANELS>();
    }
    updater.store_state();
    estimator.store_state();
    own.cycles.print("U, tanh, T, its sum, W, its sum, barrier, estimate, judging", segment.count);
}

/* Empty in code for older GPUs, where wide_prepare declines. */
template <class Real, class Updater = wide_updater<Real>>
__global__ void __launch_bounds__(BAND_THREADS, 1)
    wide_blocks(const GRID_CONSTANT device_training training,
                const GRID_CONSTANT wide_workspace<Real> work, band_grid grid,
                segment_blocks segment) {
    if constexpr (COMPILED_CODE >= LEAST_CODE<Real>) {
        wide_thread<Real> own{training, work, grid};
        train<Updater>(own, work, segment);
    }
}

} // namespace

cudaError_t wide_prepare(bool narrow, bool *can_run) {
    return with_real(narrow, [&](auto real) {
        using Real = decltype(real);
        auto prepare = [&](auto kernel) {
            return prepare_persistent(kernel, LEAST_CODE<Real>, sizeof(wide_shared<Real>), can_run);
        };
        if (!narrow)
            RETURN_IF_FAILED(prepare(wide_blocks<double, tile_updater>));
        return prepare(wide_blocks<Real>);
    });
}

size_t wide_workspace_bytes(const device_training *training, band_grid grid) {
    return with_real(training->narrow, [&](auto real) {
        return wide_workspace<decltype(real)>(*training, grid, nullptr).bytes;
    });
}

cudaError_t launch_wide(const device_training *training, band_grid grid, int thread_blocks,
                        segment_blocks segment, void *workspace, cudaStream_t stream) {
    return with_real(training->narrow, [&](auto real) {
        using Real = decltype(real);
        wide_workspace<Real> work(*training, grid, workspace);
        RETURN_IF_FAILED(cudaMemsetAsync(work.flags, 0, sizeof *work.flags, stream));
        const persistent_launch launch{unsigned(thread_blocks), 1, BAND_THREADS,
                                       sizeof(wide_shared<Real>), stream};
        if constexpr (!IS_FLOAT<Real>)
            if (fits_tiles(*training, grid))
                return launch.start(wide_blocks<double, tile_updater>, *training, work, grid,
                                    segment);
        return launch.start(wide_blocks<Real>, *training, work, grid, segment);
    });
}
