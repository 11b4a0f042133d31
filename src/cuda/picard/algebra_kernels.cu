/* The optimiser's work on n x n matrices. It is small beside the sums, so the kernels are plain. */
#include "cuda/picard/algebra_kernels.h"
#include "solvers/hessian_block.h"

namespace {

constexpr int THREADS = 256;

template <class Visit> __device__ void for_own_row(int n, Visit visit) {
    for (int j = threadIdx.x; j < n; j += THREADS)
        visit(j, blockIdx.x * n + j, j == int(blockIdx.x));
}

template <class Join> __device__ void reduce(double value, double *result, Join join) {
    __shared__ double values[THREADS];
    values[threadIdx.x] = value;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (int(threadIdx.x) < half)
            values[threadIdx.x] = join(values[threadIdx.x], values[threadIdx.x + half]);
    }
    if (threadIdx.x == 0)
        *result = values[0];
    __syncthreads();
}

__device__ double plus(double a, double b) {
    return a + b;
}

__global__ void take_diagonal(int n, const double *matrix, double *diagonal) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n)
        diagonal[i] = matrix[i * n + i];
}

__global__ void add_weighted(int n, double *result, weighted_sum sum) {
    for_own_row(n, [&](int, int k, bool on_diagonal) {
        result[k] =
            sum.a * sum.A[k] + (sum.B ? sum.b * sum.B[k] : 0) + (on_diagonal ? sum.identity : 0);
    });
}

__global__ void add_signed(int n, double *result, signed_sum sum) {
    for_own_row(n, [&](int j, int k, bool on_diagonal) {
        result[k] = (sum.products ? sum.products[k] : sum.variances[j]) +
                    sum.signs[blockIdx.x] * sum.moments[k] + (on_diagonal ? sum.identity : 0);
    });
}

__global__ void round_matrix(int n, double *matrix, int bits) {
    for_own_row(n, [&](int, int k, bool) { matrix[k] = rounded_to_bits(matrix[k], bits); });
}

__global__ void combine(int n, combination work, double *by_row) {
    double product = 0;
    for_own_row(n, [&](int, int k, bool) {
        double value = work.target[k];
        if (work.term)
            work.target[k] = value += work.share * work.term[k];
        if (work.probe)
            product += work.probe[k] * value;
    });
    reduce(product, by_row + blockIdx.x, plus);
}

__global__ void precondition(int n, double *result, const double *curvatures,
                             const double *matrix) {
    for_own_row(n, [&](int j, int k, bool) {
        result[k] = hessian_solve(curvatures, matrix, n, blockIdx.x, j);
    });
}

__global__ void measure(int n, const double *matrix, double *by_row) {
    double largest = 0, square = 0;
    for_own_row(n, [&](int, int k, bool) {
        largest = fmax(largest, fabs(matrix[k]));
        square += matrix[k] * matrix[k];
    });
    reduce(largest, by_row + blockIdx.x, [](double a, double b) { return fmax(a, b); });
    reduce(square, by_row + n + blockIdx.x, plus);
}

constexpr int SIDE = 64, SPAN = 16, CELLS = SIDE / SPAN;

/* A thread block makes SIDE x SIDE of the product, and a thread CELLS x CELLS of that. */
__global__ void __launch_bounds__(THREADS)
    multiply(int n, double *result, const double *left, const double *right, bool transposed) {
    __shared__ double lefts[SPAN][SIDE + 1], rights[SPAN][SIDE + 1];
    int slow = threadIdx.x / SPAN, fast = threadIdx.x % SPAN;
    int first_row = blockIdx.y * SIDE, first_column = blockIdx.x * SIDE;
    auto entry = [&](const double *matrix, int i, int j) {
        return i < n && j < n ? matrix[i * n + j] : 0;
    };
    double sums[CELLS][CELLS] = {};
    for (int first = 0; first < n; first += SPAN) {
#pragma unroll
        for (int at = 0; at < SIDE; at += SPAN) {
            lefts[fast][at + slow] = entry(left, first_row + at + slow, first + fast);
            if (transposed)
                rights[fast][at + slow] = entry(right, first_column + at + slow, first + fast);
            else
                rights[slow][at + fast] = entry(right, first + slow, first_column + at + fast);
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < SPAN; k++)
#pragma unroll
            for (int cell = 0; cell < CELLS * CELLS; cell++)
                sums[cell / CELLS][cell % CELLS] +=
                    lefts[k][slow + cell / CELLS * SPAN] * rights[k][fast + cell % CELLS * SPAN];
        __syncthreads();
    }
#pragma unroll
    for (int cell = 0; cell < CELLS * CELLS; cell++) {
        int i = first_row + slow + cell / CELLS * SPAN;
        int j = first_column + fast + cell % CELLS * SPAN;
        if (i < n && j < n)
            result[i * n + j] = sums[cell / CELLS][cell % CELLS];
    }
}

template <class... Parameters, class... Arguments>
cudaError_t launch_on(dim3 grid, algebra_launch launch, void (*kernel)(int, Parameters...),
                      Arguments... arguments) {
    kernel<<<grid, THREADS, 0, launch.stream>>>(launch.n, arguments...);
    return cudaGetLastError();
}

} // namespace

cudaError_t launch_diagonal(algebra_launch launch, const double *matrix) {
    return launch_on(unsigned(divide_up(launch.n, THREADS)), launch, take_diagonal, matrix,
                     launch.by_row);
}

cudaError_t launch_weighted_sum(algebra_launch launch, double *result, weighted_sum sum) {
    return launch_on(launch.n, launch, add_weighted, result, sum);
}

cudaError_t launch_signed_sum(algebra_launch launch, double *result, signed_sum sum) {
    return launch_on(launch.n, launch, add_signed, result, sum);
}

cudaError_t launch_rounding(algebra_launch launch, double *matrix, int bits) {
    return launch_on(launch.n, launch, round_matrix, matrix, bits);
}

cudaError_t launch_combination(algebra_launch launch, combination work) {
    return launch_on(launch.n, launch, combine, work, launch.by_row);
}

cudaError_t launch_square_product(algebra_launch launch, double *result, const double *left,
                                  const double *right, bool transposed) {
    unsigned tiles = unsigned(divide_up(launch.n, SIDE));
    return launch_on(dim3(tiles, tiles), launch, multiply, result, left, right, transposed);
}

cudaError_t launch_precondition(algebra_launch launch, double *result, const double *curvatures,
                                const double *matrix) {
    return launch_on(launch.n, launch, precondition, result, curvatures, matrix);
}

cudaError_t launch_measure(algebra_launch launch, const double *matrix) {
    return launch_on(launch.n, launch, measure, matrix, launch.by_row);
}
