/* Each operation of the optimiser's algebra on the GPU against its twin on the host, which
 * tests/solvers/test_lbfgs.c holds to the equations. */
#include "../support/gpu_test.h"
#include "api/device.h"
#include "api/mixture.h"
#include "base/linalg.h"
#include "solvers/algebra.h"

#include <math.h>
#include <stdio.h>

enum { RESULTS = 12 }; /* matrices; the last holds the diagonal and the numbers */

static enum status operate(struct context *cx, struct algebra *algebra, double *results) {
    const struct algebra_ops *ops = algebra->ops;
    int64_t n = algebra->n, size = n * n;
    double *home = context_doubles(cx, size), *signs = context_doubles(cx, n);
    double *numbers = results + (RESULTS - 1) * size, *inputs[3];
    double *result = algebra_matrix(cx, algebra);
    for (int k = 0; k < 3; k++) {
        inputs[k] = algebra_matrix(cx, algebra);
        if (cx->arena.exhausted)
            return FAIL_MEMORY(cx);
        for (int64_t at = 0; at < size; at++) /* as curvatures, some blocks are indefinite */
            home[at] = 2 * (k == 2) + 1.9 * sin((double)(at * at + k));
        ops->copy(algebra, inputs[k], home);
    }
    for (int64_t i = 0; i < n; i++)
        signs[i] = i % 3 ? 1 : -1;
    const double *A = inputs[0], *B = inputs[1];

    for (int k = 0; k < RESULTS - 1; k++) {
        if (k < 2)
            ops->add(algebra, result, (struct weighted_sum){0.3, A, -2, k ? B : NULL, 1});
        else if (k == 2)
            ops->add(algebra, result, (struct weighted_sum){0.5, .A = result});
        else if (k < 5)
            ops->add_signed(algebra, result,
                            (struct signed_sum){k == 3 ? A : NULL, home, signs, B, -1});
        else if (k < 7)
            ops->multiply(algebra, result, A, B, k == 6);
        else if (k == 7)
            ops->precondition(algebra, result, inputs[2], A);
        else if (k == 10) {
            ops->copy(algebra, result, A);
            ops->round(algebra, result, 11);
        } else
            numbers[n + k - 8] =
                ops->combine(algebra, (struct combination){result, 0.7, k == 8 ? B : NULL, A}) /
                (double)size;
        ops->copy(algebra, results + k * size, result);
    }
    ops->diagonal(algebra, numbers, A);
    struct matrix_sizes sizes = ops->measure(algebra, result);
    numbers[n + 2] = sizes.largest_entry;
    numbers[n + 3] = sizes.longest_row;
    home[size / 2] = NAN;
    ops->copy(algebra, result, home);
    if (!isnan(ops->measure(algebra, result).largest_entry))
        return FAIL(cx, STATUS_GPU, "a NaN goes unseen");
    return algebra->status;
}

static enum status compare_on(struct context *cx, struct trainer *trainer) {
    int64_t size = trainer->width * trainer->width;
    double *expected = context_doubles(cx, RESULTS * size);
    double *actual = context_doubles(cx, RESULTS * size);
    struct algebra *on_host = algebra_on_host(cx, trainer->width), *on_gpu;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(trainer->ops->open_algebra(trainer, &on_gpu));
    if (!on_gpu)
        return FAIL(cx, STATUS_GPU, "the GPU offers no algebra");
    TRY(operate(cx, on_host, expected));
    TRY(operate(cx, on_gpu, actual));
    for (int k = 0; k < RESULTS; k++) {
        double difference = relative_difference(expected + k * size, actual + k * size, size);
        if (!(difference < 1e-12))
            return FAIL(cx, STATUS_GPU, "result %d differs by %.1e", k, difference);
    }
    return STATUS_OK;
}

static const int64_t widths[] = {257, 384};

/* The samples are never read. */
static enum status compare(struct context *cx, size_t problem) {
    const int64_t n = widths[problem];
    struct mixture mixture;
    struct options options;
    struct device_choice choice;
    struct dataset *dataset;
    struct trainer *trainer;
    TRY(mixture_make(cx, n, 2 * n, &mixture));
    TRY(mixture_options(cx, &mixture, "algorithm picard\ndevice gpu", &options));
    TRY(device_choose(cx, &options, &mixture.data, false, &choice));
    TRY(device_open_dataset(cx, &choice, &options, &mixture.data, &dataset));
    enum status status = dataset->ops->open_trainer(dataset, cx, &options, &trainer);
    if (status == STATUS_OK) {
        status = compare_on(cx, trainer);
        trainer->ops->close(trainer);
    }
    dataset->ops->close(dataset);
    return status;
}

int main(void) {
    return check_on_gpu(sizeof widths / sizeof *widths, compare);
}
