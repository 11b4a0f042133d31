/* Draws a pass's order from cuRAND's Philox, and gathers samples in that order. */
#include "cuda/infomax/kernels.h"
#include "cuda/runtime/precision.cuh"
#include "cuda/tensor/row_tile.cuh"

#include <algorithm>
#include <cstring>
#include <curand_kernel.h>

namespace {

/* Few, large blocks: the gather runs beside the training, and must leave it most multiprocessors.
 */
constexpr int GATHER_BLOCKS = 32, GATHER_THREADS = 1024;

constexpr int THREADS = 256;

__global__ void draw_shuffle(shuffle order, uint64_t seed, uint64_t subsequence) {
    unsigned quad = blockIdx.x * blockDim.x + threadIdx.x;
    if (quad >= SHUFFLE_ROUNDS / 4 * order.side)
        return;
    curandStatePhilox4_32_10_t generator;
    curand_init(seed, subsequence, 4ULL * quad, &generator);
    uint4 words = curand4(&generator);
    reinterpret_cast<uint4 *>(order.table)[quad] = {
        shuffle_entry(words.x, order.side), shuffle_entry(words.y, order.side),
        shuffle_entry(words.z, order.side), shuffle_entry(words.w, order.side)};
}

/* Where a lane's sample starts in the data and in the gathered blocks; -1 past the last. */
struct route {
    int64_t source, target;

    __device__ route of_lane(int lane) const {
        return {__shfl_sync(~0U, source, lane), __shfl_sync(~0U, target, lane)};
    }
};

/* Half a warp takes 256 bytes of a sample, in the wider of the two types. So reads suit the bus,
 * and the two halves together write whole cache lines in the order of step_index too. */
template <class From, class To> struct sample_copier {
    static constexpr int RUN = 16 / std::max(sizeof(From), sizeof(To));
    static constexpr int ROW_LANES = 16, SPAN = RUN * ROW_LANES;
    static constexpr int ROWS = 4, SPANS = 2; /* of a lane, in flight */
    using run_bytes = std::conditional_t<RUN * sizeof(From) == sizeof(int4), int4, int2>;

    const device_samples &data;
    To *gathered;
    int padded_length;
    bool in_steps;

    __device__ void store(const run_of<From, RUN> &values, To *row, int column) const {
        run_of<To, RUN> run;
#pragma unroll
        for (int k = 0; k < RUN; k++)
            run.values[k] = column + k < data.width ? To(values.values[k]) : 0;
        int64_t place =
            in_steps ? step_index(0, column, padded_length, sizeof(To) == sizeof(float)) : column;
        *reinterpret_cast<decltype(run) *>(row + place) = run;
    }

    /* The samples of 2 * ROWS lanes, from `first` on. */
    __device__ void copy(route own, int first) const {
        const int lane = first + lane_number() / ROW_LANES;
        for (int start = 0; start < data.width; start += SPANS * SPAN) {
            run_of<From, RUN> values[ROWS][SPANS];
            auto for_each_run = [&](auto action) {
#pragma unroll
                for (int row = 0; row < ROWS; row++) {
                    route sample = own.of_lane(lane + 2 * row);
#pragma unroll
                    for (int span = 0; span < SPANS; span++) {
                        int column = start + span * SPAN + lane_number() % ROW_LANES * RUN;
                        if (sample.target >= 0 && column < data.width)
                            action(values[row][span], sample, column);
                    }
                }
            };
            for_each_run([&](auto &run, route sample, int column) {
                /* Past L1, which would lose the shuffle's table. */
                run_bytes bytes = __ldcg(reinterpret_cast<const run_bytes *>(
                    static_cast<const From *>(data.values) + sample.source + column));
                memcpy(&run, &bytes, sizeof run);
            });
            for_each_run([&](auto &run, route sample, int column) {
                store(run, gathered + sample.target, column);
            });
        }
    }
};

/* Finding a sample takes as long as copying it, so a warp finds up to 32 at once.
 * `count` includes the padding, so that pairs of samples begin at even rows. */
template <class From, class To>
__global__ void __launch_bounds__(GATHER_THREADS)
    gather(device_samples data, shuffle order, int64_t first, int length, int count, To *gathered,
           int pitch, sample_order layout) {
    const int padded_length = int(whole_tiles(length));
    const int warp = threadIdx.x / 32 * gridDim.x + blockIdx.x, warps = gridDim.x * blockDim.x / 32;
    const int batch = min(32, int(divide_up(count, 2 * warps)) * 2);
    const sample_copier<From, To> copier{data, gathered, padded_length, layout == IN_STEPS};
    auto place = [&](int row) {
        return layout == IN_STEPS ? step_index(row, 0, padded_length, sizeof(To) == sizeof(float))
                                  : int64_t(layout == IN_STRIPS ? strip_row(row) : row) * pitch;
    };
    for (int base = warp * batch; base < count; base += warps * batch) {
        int block = (base + lane_number()) / padded_length;
        int row = (base + lane_number()) % padded_length;
        int64_t position = (first + int64_t(block) * length + row) % order.samples;
        route own{0, -1};
        if (lane_number() < batch && base + lane_number() < count && row < length)
            own = {stored_row(&data, shuffle_sample(&order, position)) * data.pitch,
                   int64_t(block) * padded_length * pitch + place(row)};
        for (int lane = 0; lane < batch; lane += 2 * copier.ROWS)
            copier.copy(own, lane);
    }
}

__global__ void list_starts(device_samples data, shuffle order, int64_t first, int length, int rows,
                            int64_t *starts) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, padded_length = int(whole_tiles(length));
    if (row >= rows)
        return;
    int64_t position = first + row / padded_length * length + min(row % padded_length, length - 1);
    starts[row] = stored_row(&data, shuffle_sample(&order, position % order.samples)) * data.pitch;
}

} // namespace

cudaError_t launch_draw_shuffle(shuffle order, uint64_t seed, uint64_t subsequence,
                                cudaStream_t stream) {
    unsigned blocks = unsigned(divide_up(SHUFFLE_ROUNDS / 4 * order.side, THREADS));
    draw_shuffle<<<blocks, THREADS, 0, stream>>>(order, seed, subsequence);
    return cudaGetLastError();
}

cudaError_t launch_gather(device_samples data, shuffle order, int64_t first, int length, int blocks,
                          void *gathered, const device_training *layout, cudaStream_t stream) {
    bool is_pool = gathered == layout->pool,
         is_beside = layout->spare_multiprocessors > 0 && !is_pool;
    int blocks_at_once = is_beside ? layout->spare_multiprocessors : GATHER_BLOCKS;
    with_real(data.narrow, [&](auto source) {
        with_real(layout->narrow, [&](auto target) {
            gather<decltype(source)><<<blocks_at_once, GATHER_THREADS, 0, stream>>>(
                data, order, first, length, int(whole_tiles(length)) * blocks,
                static_cast<decltype(target) *>(gathered), layout->pitch,
                is_pool ? layout->pool_order : layout->block_order);
        });
    });
    return cudaGetLastError();
}

cudaError_t launch_list(device_samples data, shuffle order, int64_t first, int length, int blocks,
                        int64_t *starts, cudaStream_t stream) {
    int rows = int(whole_tiles(length)) * blocks;
    list_starts<<<unsigned(divide_up(rows, THREADS)), THREADS, 0, stream>>>(data, order, first,
                                                                            length, rows, starts);
    return cudaGetLastError();
}
