/* The CPU's sums for Picard against plain loops in long double. */
#include "api/mixture.h"
#include "base/linalg.h"
#include "core/dataset.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct problem {
    int64_t channels, components, samples;
    double gain; /* of the weights; at 1000, exp overflows for most values */
};

static struct density_sums new_sums(struct context *cx, int64_t n) {
    return (struct density_sums){context_doubles(cx, n * n), context_doubles(cx, n * n),
                                 context_doubles(cx, n), context_doubles(cx, n)};
}

/* `values` and `totals` are room for n x samples and for 2 n. */
static void sum_plainly(const double *x, const double *weights, int64_t n, int64_t samples,
                        long double *values, long double *totals, const struct density_sums *sums) {
    for (int64_t k = 0; k < samples * n; k++)
        for (int64_t j = 0; j < n; j++)
            values[k] += (long double)weights[k % n * n + j] * x[k / n * n + j];
    for (int64_t i = 0; i < n; i++) {
        long double log_cosh = 0, slopes = 0;
        for (int64_t j = 0; j < 2 * n; j++)
            totals[j] = 0;
        for (const long double *v = values; v < values + samples * n; v += n) {
            long double power = expl(-2 * fabsl(v[i]));
            long double y = copysignl((1 - power) / (1 + power), v[i]), slope = 1 - y * y;
            log_cosh += fabsl(v[i]) + logl((1 + power) / 2);
            slopes += slope;
            for (int64_t j = 0; j < n; j++) {
                totals[j] += y * v[j];
                totals[n + j] += slope * v[j] * v[j];
            }
        }
        sums->log_cosh[i] = (double)log_cosh;
        sums->slope[i] = (double)slopes;
        for (int64_t j = 0; j < n; j++) {
            sums->tanh_by_value[i * n + j] = (double)totals[j];
            sums->slope_by_square[i * n + j] = (double)totals[n + j];
        }
    }
}

static enum status check(const struct problem *problem, struct trainer *cpu,
                         enum status (*begin)(struct trainer *cpu, const double *weights),
                         const double *weights, const struct density_sums *expected,
                         bool is_double) {
    struct context *cx = cpu->cx;
    int64_t n = problem->components;
    struct density_sums actual = new_sums(cx, n);
    for (int repeat = 0; repeat < 2; repeat++) { /* nothing may be left from the first */
        TRY(begin(cpu, weights));
        TRY(cpu->ops->end_density(cpu, &actual));
    }

    /* Where tanh saturates, only values near 0 have a slope, and their error grows with the gain.
     */
    double bound = is_double ? 1e-14 : 1e-6, slope_bound = bound * problem->gain;
    const double figures[][2] = {
        {relative_difference(expected->log_cosh, actual.log_cosh, n), is_double ? 5e-16 : 2e-7},
        {relative_difference(expected->tanh_by_value, actual.tanh_by_value, n * n), bound},
        {relative_difference(expected->slope, actual.slope, n), slope_bound},
        {relative_difference(expected->slope_by_square, actual.slope_by_square, n * n),
         slope_bound},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        printf("%8.1e ", figures[i][0]);
        if (!(figures[i][0] <= figures[i][1]))
            return FAIL(cx, STATUS_SYSTEM, "figure %zu exceeds %g", i, figures[i][1]);
    }
    return STATUS_OK;
}

static enum status compare(struct context *cx, const struct problem *problem, int64_t precision) {
    int64_t c = problem->channels, n = problem->components, samples = problem->samples;
    struct mixture mixture;
    struct dataset *dataset;
    struct trainer *cpu;
    struct density_sums expected = new_sums(cx, n);
    double *mean = context_doubles(cx, c), *project = context_doubles(cx, n * c);
    double *weights = context_doubles(cx, n * n), *x = context_doubles(cx, samples * n);
    long double *values = context_alloc(cx, samples * n, sizeof *values);
    long double *totals = context_alloc(cx, 2 * n, sizeof *totals);
    TRY(mixture_make(cx, c, samples, &mixture));
    for (int64_t i = 0; i < n; i++) {
        project[i * c + i] = 0.5 / sqrt((double)c);
        for (int64_t j = 0; j < n; j++)
            weights[i * n + j] = problem->gain * ((i == j) + sin((double)(3 * i + j)) / (double)n);
    }
    struct options options = {.precision = precision};
    TRY(cpu_dataset_open(cx, &options, &mixture.data, &dataset));
    TRY(dataset->ops->load(dataset, &mixture.data, mean));
    TRY(dataset->ops->transform(dataset, project, n));
    TRY(dataset->ops->open_trainer(dataset, cx, &options, &cpu));
    linalg_identity(project, n);
    TRY(cpu->ops->project(cpu, project, 0, samples, x));
    TRY(cpu->ops->plan_density(cpu));
    sum_plainly(x, weights, n, samples, values, totals, &expected);
    TRY(check(problem, cpu, cpu->ops->begin_density, weights, &expected,
              precision == PRECISION_DOUBLE));
    if (precision != PRECISION_DOUBLE)
        return STATUS_OK;
    printf("rough: ");
    TRY(cpu->ops->plan_rough_density(cpu));
    return check(problem, cpu, cpu->ops->begin_rough_density, weights, &expected, false);
}

int main(void) {
    const struct problem problems[] = {
        {2, 2, 300001, 1}, {3, 1, 5000, 1},   {8, 8, 1920, 1},     {19, 17, 20011, 1},
        {33, 33, 9001, 1}, {64, 64, 4801, 1}, {5, 5, 20000, 1000},
    };
    int failures = 0;
    if (linalg_enter(&(struct context){0}) != STATUS_OK)
        return 1;
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        for (int precision = PRECISION_DOUBLE; precision <= PRECISION_MIXED; precision++) {
            struct context cx = {0};
            bool failed = compare(&cx, &problems[i], precision) != STATUS_OK;
            printf("%" PRId64 " x %" PRId64 ", %s: %s\n", problems[i].components,
                   problems[i].samples, precision == PRECISION_MIXED ? "mixed" : "double",
                   failed ? cx.messages.failure : "agrees");
            failures += failed;
            context_release(&cx);
        }
    return failures > 0;
}
