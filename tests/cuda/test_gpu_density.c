/* Picard's exact and rough sums on the GPU against their twin on the CPU, which tests/cpu holds to
 * plain loops.
 * `--brief` runs the small cases that suit compute-sanitizer. */
#include "../support/gpu_test.h"
#include "api/device.h"
#include "api/mixture.h"
#include "base/linalg.h"
#include "solvers/algebra_terms.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct problem {
    int64_t channels, components, samples;
    double gain;            /* of the weights; at 100, tanh saturates for most values */
    bool is_drawn;          /* as a bootstrap is */
    bool has_short_weights; /* which float16 holds exactly */
} problems[] = {
    {2, 2, 301, 1, false, false},       {19, 17, 2001, 1, true, false},
    {5, 5, 3000, 100, false, false},    {41, 40, 1203, 1, true, true},
    {66, 65, 801, 1, true, false},      {131, 129, 601, 1, false, false},
    {32, 32, 50001, 1, false, false},   {33, 33, 9001, 1, false, false},
    {64, 64, 60001, 1, false, false},   {65, 63, 30011, 1, true, false},
    {96, 96, 20001, 100, false, false}, {130, 130, 14001, 1, false, false},
    {390, 390, 2001, 1, false, false},  {250, 250, 36001, 1, false, false},
    {128, 128, 9001, 1, false, true},   {66, 65, 33344, 1, true, true},
    {130, 130, 66560, 1, true, true},
};
enum { BRIEF_PROBLEMS = 6 };

#define ON_GPU "algorithm picard\ndevice gpu"

/* With short weights, the rough Hessian of a long recording is of the first 16 samples in each 64.
 * Where the draw repeats those, that is the whole one. */
enum { REPEATS = 4, REPEATED = 16 };

static bool repeats(const struct problem *problem) {
    return problem->is_drawn && problem->has_short_weights;
}

static enum status draw(struct trainer *trainer, const struct problem *problem) {
    int64_t *drawn = context_alloc(trainer->cx, trainer->samples, sizeof *drawn);
    if (!drawn)
        return FAIL_MEMORY(trainer->cx);
    for (int64_t t = 0; t < trainer->samples; t++)
        drawn[t] = repeats(problem) ? t - t / REPEATED % REPEATS * REPEATED
                                    : (t * t + 7) % trainer->samples;
    return trainer->ops->resample(trainer, drawn);
}

/* A second evaluation must give the bytes of the first. */
static enum status sum_with(struct trainer *trainer, const struct problem *problem, bool is_rough,
                            const double *weights, struct density_sums *sums) {
    int64_t n = trainer->width, count = 2 * n * (n + 1);
    double *values = context_doubles(trainer->cx, 2 * count);
    if (!values)
        return FAIL_MEMORY(trainer->cx);
    if (problem->is_drawn)
        TRY(draw(trainer, problem));
    TRY(trainer->ops->plan_density(trainer));
    if (is_rough)
        TRY(trainer->ops->plan_rough_density(trainer));
    for (int repeat = 0; repeat < 2; repeat++) {
        double *at = values + repeat * count;
        *sums = (struct density_sums){at, at + n * n, at + 2 * n * n, at + 2 * n * n + n};
        TRY((is_rough ? trainer->ops->begin_rough_density : trainer->ops->begin_density)(trainer,
                                                                                         weights));
        TRY(trainer->ops->end_density(trainer, sums));
    }
    if (!(relative_difference(values, values + count, count) == 0))
        return FAIL(trainer->cx, STATUS_GPU, "a second evaluation differs");
    return STATUS_OK;
}

static enum status sum_on(struct context *cx, struct dataset *dataset,
                          const struct options *options, const struct problem *problem,
                          bool is_rough, const struct data *data, struct density_sums *sums) {
    int64_t c = problem->channels, n = problem->components;
    double *mean = context_doubles(cx, c), *project = context_doubles(cx, n * c);
    double *weights = context_doubles(cx, n * n);
    struct trainer *trainer;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < n; i++) {
        project[i * c + i] = 0.5 / sqrt((double)c);
        for (int64_t j = 0; j < n; j++)
            weights[i * n + j] = problem->gain * ((i == j) + sin((double)(3 * i + j)) / (double)n);
    }
    for (int64_t k = 0; k < n * n && problem->has_short_weights; k++)
        weights[k] = rounded_to_bits(weights[k], 11);
    TRY(dataset->ops->load(dataset, data, mean));
    TRY(dataset->ops->transform(dataset, project, n));
    TRY(dataset->ops->open_trainer(dataset, cx, options, &trainer));
    enum status status = sum_with(trainer, problem, is_rough, weights, sums);
    trainer->ops->close(trainer);
    return status;
}

static enum status sum(struct context *cx, const struct problem *problem,
                       const struct mixture *mixture, const char *settings, bool is_rough,
                       struct density_sums *sums) {
    struct options options;
    struct device_choice choice;
    struct dataset *dataset;
    TRY(mixture_options(cx, mixture, settings, &options));
    TRY(device_choose(cx, &options, &mixture->data, false, &choice));
    TRY(device_open_dataset(cx, &choice, &options, &mixture->data, &dataset));
    enum status status = sum_on(cx, dataset, &options, problem, is_rough, &mixture->data, sums);
    dataset->ops->close(dataset);
    return status;
}

/* Where tanh saturates, only values near 0 have a slope, whose error grows with the gain. */
static enum status expect_near(struct context *cx, const struct problem *problem,
                               const struct density_sums *expected,
                               const struct density_sums *actual, const double bounds[2],
                               int path) {
    int64_t n = problem->components;
    const double differences[] = {
        relative_difference(expected->log_cosh, actual->log_cosh, n),
        relative_difference(expected->tanh_by_value, actual->tanh_by_value, n * n),
        relative_difference(expected->slope, actual->slope, n) / problem->gain,
        relative_difference(expected->slope_by_square, actual->slope_by_square, n * n) /
            problem->gain,
    };
    for (int k = 0; k < 4; k++)
        if (!(differences[k] <= bounds[k == 3]))
            return FAIL(cx, STATUS_GPU, "figure %d differs by %.1e on path %d", k, differences[k],
                        path);
    printf("%8.1e", fmax(fmax(differences[0], differences[1]), differences[2]));
    return STATUS_OK;
}

static void stand_in(bool desktop, bool small) {
    setenv("CUDAICA_MOST_MULTIPROCESSORS", small ? "6" : "", 1);
    setenv("CUDAICA_MOST_SHARED_BYTES", small ? "49152" : "", 1);
    setenv("CUDAICA_DOUBLE_SLOWDOWN", desktop ? "64" : "", 1);
}

/* In both precisions, with fast and with slow doubles, on the whole card and on a small one. */
static enum status compare_exact(struct context *cx, const struct problem *problem,
                                 const struct mixture *mixture,
                                 const struct density_sums *expected) {
    struct density_sums actual;
    for (int path = 0; path < 8; path++) {
        bool mixed = path & 1;
        double bound = mixed ? 1e-5 : 1e-13;
        stand_in(path & 2, path & 4);
        TRY(sum(cx, problem, mixture, mixed ? ON_GPU "\nprecision mixed" : ON_GPU, false, &actual));
        TRY(expect_near(cx, problem, expected, &actual, (double[]){bound, bound}, path));
    }
    return STATUS_OK;
}

/* Their errors must average out over the samples, but for the Hessian's. A gain multiplies
 * the error of tanh, and divides the number of values that have one. Streamed samples have no
 * copy in halves, and must give the same bytes. */
static enum status compare_rough(struct context *cx, const struct problem *problem,
                                 const struct mixture *mixture,
                                 const struct density_sums *expected) {
    double distinct = (double)problem->samples / (repeats(problem) ? REPEATS : 1);
    const double bounds[] = {4e-3 * sqrt(problem->gain / distinct), 1e-3};
    struct density_sums actual, streamed;
    for (int path = 8; path < 10; path++) {
        bool small = path & 1;
        stand_in(small, small);
        TRY(sum(cx, problem, mixture, small ? ON_GPU "\nprecision mixed" : ON_GPU, true, &actual));
        TRY(expect_near(cx, problem, expected, &actual, bounds, path));
        TRY(sum(cx, problem, mixture,
                small ? ON_GPU "\nmaxmemory 1K\nprecision mixed" : ON_GPU "\nmaxmemory 1K", true,
                &streamed));
        int64_t count = 2 * problem->components * (problem->components + 1);
        if (!(relative_difference(actual.tanh_by_value, streamed.tanh_by_value, count) == 0))
            return FAIL(cx, STATUS_GPU, "streaming changes the sums on path %d", path);
    }
    return STATUS_OK;
}

static enum status compare(struct context *cx, size_t number) {
    const struct problem *problem = &problems[number];
    struct mixture mixture;
    struct density_sums expected;
    TRY(mixture_make(cx, problem->channels, problem->samples, &mixture));
    TRY(sum(cx, problem, &mixture, "algorithm picard\ndevice cpu", false, &expected));
    TRY(compare_exact(cx, problem, &mixture, &expected));
    return compare_rough(cx, problem, &mixture, &expected);
}

int main(int argc, char **argv) {
    return check_on_gpu(is_brief(argc, argv) ? BRIEF_PROBLEMS : sizeof problems / sizeof *problems,
                        compare);
}
