/* solvers/algebra.h on the GPU, in the trainer's stream. Only an operation that gives the host a
 * result waits for it. */
#include "solvers/algebra.h"

#include "cuda/picard/algebra_kernels.h"
#include "cuda/picard/workspace.h"

#include <math.h>
#include <string.h>

enum { MOST_HOST_WIDTH = 256 }; /* up to here the host's threads are as fast */

struct gpu_algebra {
    struct algebra base;
    struct gpu_lane *lane;
    struct algebra_launch launch; /* its results go to pinned memory */
    double *signs, *variances;
    double *matrices;
    int64_t placed;
};

/* Does nothing after a failure, and tells whether all is still well. */
#define RUN(gpu, call)                                                                             \
    ((gpu)->base.status == STATUS_OK &&                                                            \
     ((gpu)->base.status = cuda_status((gpu)->lane->cx, call, #call)) == STATUS_OK)

static bool finish(struct gpu_algebra *gpu) {
    return RUN(gpu, cudaStreamSynchronize(gpu->launch.stream));
}

static void queue_copy(struct gpu_algebra *gpu, double *to, const double *from, int64_t count) {
    (void)RUN(gpu,
              cudaMemcpyAsync(to, from, DOUBLES(count), cudaMemcpyDefault, gpu->launch.stream));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the host's algebra works in the home */
static double *place(struct algebra *self, double *home, int64_t count) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    (void)home;
    gpu->placed += count;
    if (gpu->placed <= ALGEBRA_MATRICES)
        return gpu->matrices + (gpu->placed - count) * self->n * self->n;
    self->status =
        FAIL(gpu->lane->cx, STATUS_GPU, "the GPU has room for only %d matrices", ALGEBRA_MATRICES);
    return NULL;
}

static void copy(struct algebra *self, double *to, const double *from) {
    queue_copy((struct gpu_algebra *)self, to, from, self->n * self->n);
    (void)finish((struct gpu_algebra *)self);
}

static void diagonal(struct algebra *self, double *on_host, const double *matrix) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    if (RUN(gpu, launch_diagonal(gpu->launch, matrix)) && finish(gpu))
        memcpy(on_host, gpu->launch.by_row, DOUBLES(self->n));
}

static void add(struct algebra *self, double *result, struct weighted_sum sum) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    (void)RUN(gpu, launch_weighted_sum(gpu->launch, result, sum));
}

static void add_signed(struct algebra *self, double *result, struct signed_sum sum) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    queue_copy(gpu, gpu->signs, sum.signs, self->n);
    if (!sum.products)
        queue_copy(gpu, gpu->variances, sum.variances, self->n);
    sum.signs = gpu->signs;
    sum.variances = gpu->variances;
    (void)RUN(gpu, launch_signed_sum(gpu->launch, result, sum));
}

static void round_matrix(struct algebra *self, double *matrix, int bits) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    (void)RUN(gpu, launch_rounding(gpu->launch, matrix, bits));
}

static double combine(struct algebra *self, struct combination work) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    double product = 0;
    if (!RUN(gpu, launch_combination(gpu->launch, work)) || (work.probe && !finish(gpu)))
        return NAN;
    for (int64_t i = 0; work.probe && i < self->n; i++)
        product += gpu->launch.by_row[i];
    return product;
}

static void multiply(struct algebra *self, double *result, const double *left, const double *right,
                     bool transposed) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    (void)RUN(gpu, launch_square_product(gpu->launch, result, left, right, transposed));
}

static void precondition(struct algebra *self, double *result, const double *curvatures,
                         const double *matrix) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    (void)RUN(gpu, launch_precondition(gpu->launch, result, curvatures, matrix));
}

static struct matrix_sizes measure(struct algebra *self, const double *matrix) {
    struct gpu_algebra *gpu = (struct gpu_algebra *)self;
    const double *entries = gpu->launch.by_row, *squares = entries + self->n;
    double largest = 0, square = 0;
    if (!RUN(gpu, launch_measure(gpu->launch, matrix)) || !finish(gpu))
        return (struct matrix_sizes){NAN, NAN};
    for (int64_t i = 0; i < self->n; i++) {
        if (isnan(squares[i]))
            return (struct matrix_sizes){NAN, NAN};
        largest = fmax(largest, entries[i]);
        square = fmax(square, squares[i]);
    }
    return (struct matrix_sizes){largest, sqrt(square)};
}

static const struct algebra_ops ops = {
    .place = place,
    .copy = copy,
    .diagonal = diagonal,
    .add = add,
    .add_signed = add_signed,
    .round = round_matrix,
    .combine = combine,
    .multiply = multiply,
    .precondition = precondition,
    .measure = measure,
};

int64_t gpu_algebra_bytes(int64_t width) {
    return width <= MOST_HOST_WIDTH ? 0 : (int64_t)DOUBLES(width * (ALGEBRA_MATRICES * width + 2));
}

static enum status start(struct gpu_trainer *trainer) {
    int64_t n = trainer->base.width;
    struct gpu_algebra *gpu = context_alloc(trainer->base.cx, 1, sizeof *gpu);
    if (!gpu)
        return FAIL_MEMORY(trainer->base.cx);
    *gpu = (struct gpu_algebra){
        {&ops, .n = n}, &trainer->lane, .launch = {(int)n, trainer->lane.stream, NULL}};
    TRY(pinned_alloc(gpu->lane, &gpu->launch.by_row, DOUBLES(2 * n)));
    TRY(device_alloc(gpu->lane, &gpu->matrices, (size_t)gpu_algebra_bytes(n)));
    gpu->signs = gpu->matrices + ALGEBRA_MATRICES * n * n;
    gpu->variances = gpu->signs + n;
    trainer->algebra = gpu;
    return STATUS_OK;
}

enum status gpu_open_algebra(struct trainer *self, struct algebra **algebra) {
    struct gpu_trainer *trainer = (struct gpu_trainer *)self;
    *algebra = NULL;
    if (gpu_algebra_bytes(self->width) == 0)
        return STATUS_OK;
    if (!trainer->algebra)
        TRY(start(trainer));
    trainer->algebra->placed = 0;
    *algebra = &trainer->algebra->base;
    return STATUS_OK;
}
