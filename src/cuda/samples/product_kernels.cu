/* The products with all samples. They are our own so that a job need not load cuBLAS. */
#include "cuda/runtime/launch.cuh"
#include "cuda/samples/reading.cuh"
#include "cuda/tensor/tanh.cuh"
#include "cuda/tensor/tensor_tile.cuh"

namespace {

constexpr int THREADS = 128, SIDE = SCATTER_SIDE, DEPTH = 16;
constexpr int STAGED = SIDE * DEPTH / THREADS;

/* SIDE x DEPTH values of a factor in shared memory. The padding keeps both the stores and the loads
 * free of bank conflicts. */
template <class Real, bool ALONG_K, bool FOR_TENSOR_CORES> struct shared_factor {
    static constexpr bool BY_ROW = ALONG_K && FOR_TENSOR_CORES;
    static constexpr int PADDING = FOR_TENSOR_CORES ? 4 : 1;
    Real values[BY_ROW ? SIDE : DEPTH][(BY_ROW ? DEPTH : SIDE) + PADDING];

    __device__ Real &operator()(int i, int k) {
        return BY_ROW ? values[i][k] : values[k][i];
    }
};

/* This thread's share of SIDE x DEPTH values of a factor, on their way to shared memory. Element
 * (i, k) is at i * pitch + k if ALONG_K, else at k * pitch + i. Nothing is done to a value before
 * it is stored, so that the loads stay in flight during the previous step. */
template <bool ALONG_K, class Stored, class Finish> struct factor {
    using is_along_k = std::bool_constant<ALONG_K>;
    const Stored *values;
    int pitch, rows, first_row;
    Finish finish; /* (value, k) */
    Stored loaded[STAGED];

    __device__ static int row(int number) {
        return ALONG_K ? threadIdx.x / DEPTH + number * (THREADS / DEPTH) : threadIdx.x % SIDE;
    }
    __device__ static int depth(int number) {
        return ALONG_K ? threadIdx.x % DEPTH : threadIdx.x / SIDE + number * (THREADS / SIDE);
    }

    __device__ void load(int first_k, int end_k) {
#pragma unroll
        for (int number = 0; number < STAGED; number++) {
            int i = min(first_row + row(number), rows - 1);
            int k = min(first_k + depth(number), end_k - 1);
            loaded[number] = values[ALONG_K ? i * pitch + k : k * pitch + i];
        }
    }

    template <class Shared> __device__ void store(Shared &tile, int first_k, int end_k) {
#pragma unroll
        for (int number = 0; number < STAGED; number++) {
            int k = first_k + depth(number);
            tile(row(number), depth(number)) = k < end_k ? finish(loaded[number], k) : 0;
        }
    }
};

template <bool ALONG_K, class Stored, class Finish>
__device__ auto make_factor(const Stored *values, int pitch, int rows, int square, Finish finish) {
    return factor<ALONG_K, Stored, Finish>{values, pitch, rows, square * SIDE, finish, {}};
}

/* A thread's sums of a square, by plain multiply-adds. */
template <class Real> struct plain_sums {
    static constexpr int COLUMNS = 4, SPAN = SIDE / COLUMNS, ROWS = SIDE * SPAN / THREADS;
    static constexpr int COUNT = ROWS * COLUMNS;
    Real sums[COUNT] = {};

    __device__ static int row(int cell) {
        return threadIdx.x / SPAN + cell / COLUMNS * (THREADS / SPAN);
    }
    __device__ static int column(int cell) {
        return threadIdx.x % SPAN + cell % COLUMNS * SPAN;
    }
    __device__ Real value(int cell) const {
        return sums[cell];
    }
    template <class Shared> __device__ void add(Shared &left, Shared &right) {
#pragma unroll 4
        for (int k = 0; k < DEPTH; k++)
#pragma unroll
            for (int cell = 0; cell < COUNT; cell++)
                sums[cell] += left(row(cell), k) * right(column(cell), k);
    }
};

/* The same on the tensor cores. Each warp has a quarter of the square. */
template <class Real> struct tensor_sums {
    static constexpr int HALF = SIDE / 2, DOWN = HALF / TILE, ACROSS = HALF / PANEL;
    static constexpr int COUNT = 4 * DOWN * ACROSS;
    product_tile tiles[DOWN * ACROSS] = {};

    __device__ static int first_row(int tile) {
        return threadIdx.x / 64 * HALF + tile / ACROSS * TILE;
    }
    __device__ static int first_column(int tile) {
        return threadIdx.x / 32 % 2 * HALF + tile % ACROSS * PANEL;
    }
    __device__ static int row(int cell) {
        return first_row(cell / 4) + product_tile::row(cell % 4);
    }
    __device__ static int column(int cell) {
        return first_column(cell / 4) + product_tile::column(cell % 4);
    }
    __device__ Real value(int cell) const {
        return tiles[cell / 4].values[cell % 4];
    }
    template <class Shared> __device__ void add(Shared &left, Shared &right) {
#pragma unroll
        for (int k = 0; k < DEPTH; k += PANEL) {
            left_tile rows[DOWN];
#pragma unroll
            for (int down = 0; down < DOWN; down++)
                rows[down] = make_left(
                    [&](int i, int j) { return left(first_row(down * ACROSS) + i, k + j); });
#pragma unroll
            for (int across = 0; across < ACROSS; across++) {
                int j = first_column(across) + lane_g();
                right_tile columns = {{right(j, k + lane_t()), right(j, k + lane_t() + 4)}};
#pragma unroll
                for (int down = 0; down < DOWN; down++)
                    multiply_add(tiles[down * ACROSS + across], rows[down], columns);
            }
        }
    }
};

/* Calls store(i, j, the sum over k of a(i, k) * b(j, k)) for this block's square of the product. */
template <class Real, class Left, class Right, class Store>
__device__ void multiply(Left a, Right b, int first_k, int end_k, Store store) {
    constexpr bool ON_TENSOR_CORES = std::is_same_v<Real, double> && COMPILED_CODE >= 80;
    __shared__ shared_factor<Real, Left::is_along_k::value, ON_TENSOR_CORES> left, right;
    std::conditional_t<ON_TENSOR_CORES, tensor_sums<Real>, plain_sums<Real>> sums;
    a.load(first_k, end_k);
    b.load(first_k, end_k);
    for (; first_k < end_k; first_k += DEPTH) {
        __syncthreads();
        a.store(left, first_k, end_k);
        b.store(right, first_k, end_k);
        __syncthreads();
        a.load(first_k + DEPTH, end_k);
        b.load(first_k + DEPTH, end_k);
        sums.add(left, right);
    }
#pragma unroll
    for (int cell = 0; cell < sums.COUNT; cell++) {
        int row = a.first_row + sums.row(cell), column = b.first_row + sums.column(cell);
        if (row < a.rows && column < b.rows)
            store(row, column, sums.value(cell));
    }
}

/* In the next two kernels, a thread stages one column of the chunk for each factor. */
__device__ int own_column(const sample_chunk &chunk, int square) {
    return min(square * SIDE + int(threadIdx.x) % SIDE, chunk.stored.width - 1);
}

/* Adds left(x_i) * right(x_j) over this block's share of the samples to its part. No other thread
 * adds to the same sum; an atomic addition just need not wait for it. */
template <class Real, class Stored, class Left, class Right>
__device__ void add_outer(const sample_chunk &chunk, Left left, Right right, double *parts) {
    const Stored *values = values_of<Stored>(chunk);
    int width = chunk.stored.width, pitch = chunk.stored.pitch, count = int(chunk.stored.count);
    int share = int(divide_up(count, gridDim.z)), first = blockIdx.z * share;
    double *part = parts + int64_t(blockIdx.z) * width * width;
    multiply<Real>(make_factor<false>(values, pitch, width, blockIdx.x, left),
                   make_factor<false>(values, pitch, width, blockIdx.y, right), first,
                   min(first + share, count), [&](int i, int j, Real sum) {
#if __CUDA_ARCH__ >= 600
                       atomicAdd(&part[i * width + j], double(sum));
#else
                       part[i * width + j] += sum;
#endif
                   });
}

template <class Stored>
__global__ void __launch_bounds__(THREADS, 3) add_scatter(sample_chunk chunk, double *parts) {
    if (blockIdx.x > blockIdx.y)
        return;
    double left = offset_of(chunk, own_column(chunk, blockIdx.x));
    double right = offset_of(chunk, own_column(chunk, blockIdx.y));
    add_outer<double, Stored>(
        chunk, [=](Stored x, int) { return x - left; }, [=](Stored x, int) { return x - right; },
        parts);
}

template <class Real>
__global__ void __launch_bounds__(THREADS, 3)
    add_score_products(sample_chunk chunk, device_score score, double *parts) {
    int i = own_column(chunk, blockIdx.x), j = own_column(chunk, blockIdx.y);
    Real left = Real(score.bias[i]), right = Real(score.bias[j]), sign = Real(score.signs[i]);
    add_outer<Real, Real>(
        chunk,
        [=](Real x, int) {
            Real u = x + left, squashed = quick_tanh(score.extended ? u : u / 2);
            return score.extended ? sign * squashed + u : squashed;
        },
        [=](Real x, int) { return x + right; }, parts);
}

template <class Real, class Stored>
__global__ void __launch_bounds__(THREADS, 3)
    transform(sample_chunk chunk, const double *matrix, device_samples to, bool rounds) {
    int width = chunk.stored.width;
    multiply<Real>(
        make_factor<true>(values_of<Stored>(chunk), chunk.stored.pitch, int(to.count), blockIdx.x,
                          [&](Stored x, int k) { return x - Real(offset_of(chunk, k)); }),
        make_factor<true>(matrix, width, to.width, blockIdx.y,
                          [](double w, int) { return Real(w); }),
        0, width, [&](int t, int i, Real sum) {
            static_cast<Real *>(to.values)[t * to.pitch + i] = rounds ? Real(float(sum)) : sum;
        });
}

unsigned squares(int64_t count) {
    return unsigned(divide_up(count, SIDE));
}

dim3 outer_grid(int width, int parts) {
    return dim3(squares(width), squares(width), parts);
}

} // namespace

int scatter_parts_for(int width, int thread_blocks) {
    return int(divide_up(thread_blocks, squares(width) * squares(width)));
}

cudaError_t launch_add_scatter(sample_chunk chunk, int part_count, double *parts,
                               cudaStream_t stream) {
    with_real(chunk.stored.narrow, [&](auto stored) {
        add_scatter<decltype(stored)>
            <<<outer_grid(chunk.stored.width, part_count), THREADS, 0, stream>>>(chunk, parts);
    });
    return cudaGetLastError();
}

cudaError_t launch_add_score_products(sample_chunk chunk, device_score score, int part_count,
                                      double *parts, cudaStream_t stream) {
    with_real(chunk.stored.narrow, [&](auto real) {
        add_score_products<decltype(real)>
            <<<outer_grid(chunk.stored.width, part_count), THREADS, 0, stream>>>(chunk, score,
                                                                                 parts);
    });
    return cudaGetLastError();
}

cudaError_t launch_transform(sample_chunk chunk, const double *matrix, device_samples to,
                             bool rounds, cudaStream_t stream) {
    dim3 grid(squares(to.count), squares(to.width));
    auto *kernel = to.narrow             ? transform<float, float>
                   : chunk.stored.narrow ? transform<double, float>
                                         : transform<double, double>;
    kernel<<<grid, THREADS, 0, stream>>>(chunk, matrix, to, rounds);
    return cudaGetLastError();
}
