/* AMICA's sums on the CPU against plain loops and, where there is a GPU, its sums against the
 * CPU's. `--brief` runs the small cases that suit compute-sanitizer. */
#include "api/device.h"
#include "api/mixture.h"
#include "base/linalg.h"
#include "solvers/amica/grid.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct problem {
    int64_t channels, components, samples;
    int terms, rejects_every; /* and a stretch, unless it is 0 */
    double gain;              /* of the weights; at 3000, most values lie beyond the grid */
} problems[] = {
    {2, 2, 301, 1, 0, 1},      {19, 17, 2001, 3, 7, 1},   {5, 5, 3000, 8, 0, 3000},
    {33, 33, 4001, 2, 2, 1},   {64, 64, 60001, 3, 0, 1},  {65, 63, 30011, 3, 11, 1},
    {130, 130, 4001, 3, 0, 1}, {390, 390, 3001, 3, 5, 1},
};
enum { BRIEF_PROBLEMS = 3, PLAIN_PROBLEMS = 4 };

struct inputs {
    const struct problem *problem;
    struct mixture mixture;
    double *project, *weights;
    bool *rejected;
    struct derivative_pair *tables;
    struct log_term *terms;
};

struct sums {
    double *counts; /* in samples, and added up along the nodes, so that rounding moves little */
    double *score_by_value, *slope_by_square, *log_densities;
    double *values; /* the projected samples */
};

static enum status make_inputs(struct context *cx, const struct problem *problem,
                               struct inputs *in) {
    int64_t c = problem->channels, n = problem->components, every = problem->rejects_every;
    *in = (struct inputs){
        problem,
        .project = context_doubles(cx, n * c),
        .weights = context_doubles(cx, n * n),
        .rejected = context_alloc(cx, problem->samples, sizeof(bool)),
        .tables = context_alloc(cx, n * GRID_NODES, sizeof *in->tables),
        .terms = context_alloc(cx, n * problem->terms, sizeof *in->terms),
    };
    TRY(mixture_make(cx, c, problem->samples, &in->mixture));
    for (int64_t i = 0; i < n; i++) {
        in->project[i * c + i] = 0.5 / sqrt((double)c);
        for (int64_t j = 0; j < n; j++)
            in->weights[i * n + j] =
                problem->gain * ((i == j) + sin((double)(3 * i + j)) / (double)n);
        for (int node = 0; node < GRID_NODES; node++) {
            float phase = (float)i + (float)node / 100;
            in->tables[i * GRID_NODES + node] =
                (struct derivative_pair){sinf(phase) / 100, cosf(phase) / 10000};
        }
    }
    for (int k = 0; k < n * problem->terms; k++)
        in->terms[k] = (struct log_term){sin(k), cos(3 * k), exp(2 * sin(5 * k)), 1 + k % 5 / 4.0};
    for (int64_t t = 0; every && t < problem->samples; t++)
        in->rejected[t] = t % every == 0 || (t > 500 && t < 1000);
    return STATUS_OK;
}

static struct sums new_sums(struct context *cx, const struct problem *problem) {
    int64_t n = problem->components;
    return (struct sums){context_doubles(cx, n * GRID_NODES), context_doubles(cx, n * n),
                         context_doubles(cx, n * n), context_doubles(cx, problem->samples),
                         context_doubles(cx, problem->samples * n)};
}

static void accumulate(double *counts, int64_t n) {
    for (int64_t k = 0; k < n * GRID_NODES; k++)
        counts[k] += k % GRID_NODES ? counts[k - 1] : 0;
}

static void add_value_plainly(const struct inputs *in, const double *u, int64_t i,
                              const struct sums *sums) {
    int64_t n = in->problem->components;
    double distance = fmin(2 + fabs(u[i]), 640), stretch = 2 * GRID_SIDE / (distance * distance);
    double place = GRID_SIDE * (1 + copysign(1 - 2 / distance, u[i]));
    int64_t node = i * GRID_NODES + lround(place);
    double offset = place - round(place);
    sums->counts[node - 1] += (0.5 - offset) * (0.5 - offset) / 2;
    sums->counts[node] += 0.75 - offset * offset;
    sums->counts[node + 1] += (0.5 + offset) * (0.5 + offset) / 2;
    struct derivative_pair entry = in->tables[node];
    double score = (entry.score + entry.slope * offset) * stretch;
    double slope = entry.slope * stretch * stretch - copysign(2, u[i]) * score / distance;
    for (int64_t j = 0; j < n; j++) {
        sums->score_by_value[i * n + j] += score * u[j];
        sums->slope_by_square[i * n + j] += fmax(slope, 0) * u[j] * u[j];
    }
}

static double plain_log_density(const struct log_term *terms, int count, double u) {
    double logs[MOST_TERMS], largest = -INFINITY, total = 0;
    for (int j = 0; j < count; j++) {
        logs[j] = terms[j].log_height - pow(fabs(terms[j].beta * (u - terms[j].mu)), terms[j].rho);
        largest = fmax(largest, logs[j]);
    }
    for (int j = 0; j < count; j++)
        total += exp(logs[j] - largest);
    return largest + log(total);
}

static void sum_plainly(const struct inputs *in, const double *values, const struct sums *sums) {
    int64_t n = in->problem->components;
    int terms = in->problem->terms;
    for (int64_t t = 0; t < in->problem->samples; t++)
        for (int64_t i = 0; i < n; i++) {
            if (!in->rejected[t])
                add_value_plainly(in, values + t * n, i, sums);
            sums->log_densities[t] +=
                plain_log_density(in->terms + i * terms, terms, values[t * n + i]);
        }
    accumulate(sums->counts, n);
}

static enum status sum_with(struct trainer *trainer, const struct inputs *in, struct sums *sums) {
    const struct trainer_ops *ops = trainer->ops;
    int64_t n = trainer->width;
    uint64_t *counts = context_alloc(trainer->cx, n * GRID_NODES, sizeof *counts);
    *sums = new_sums(trainer->cx, in->problem);
    TRY(ops->plan_density(trainer));
    TRY(ops->plan_amica(trainer));
    for (int repeat = 0; repeat < 2; repeat++) { /* nothing may be left from the first */
        if (repeat == 1 && in->problem->rejects_every)
            TRY(ops->leave_out(trainer, in->rejected));
        TRY(ops->histograms(trainer, in->weights, counts));
        TRY(ops->scores(trainer, in->weights, in->tables, sums->score_by_value,
                        sums->slope_by_square));
    }
    for (int64_t k = 0; k < n * GRID_NODES; k++)
        sums->counts[k] = (double)counts[k] / SAMPLE_WEIGHT;
    accumulate(sums->counts, n);
    TRY(ops->project(trainer, in->weights, 0, trainer->samples, sums->values));
    return ops->log_densities(trainer, in->weights, in->terms, in->problem->terms,
                              sums->log_densities);
}

static enum status sum_on(struct context *cx, struct dataset *dataset,
                          const struct options *options, const struct inputs *in,
                          struct sums *sums) {
    struct trainer *trainer;
    TRY(dataset->ops->load(dataset, &in->mixture.data, context_doubles(cx, dataset->width)));
    TRY(dataset->ops->transform(dataset, in->project, in->problem->components));
    TRY(dataset->ops->open_trainer(dataset, cx, options, &trainer));
    enum status status = sum_with(trainer, in, sums);
    trainer->ops->close(trainer);
    return status;
}

static enum status sum(struct context *cx, const struct inputs *in, const char *place, bool mixed,
                       struct sums *sums) {
    struct options options;
    struct device_choice choice;
    struct dataset *dataset;
    const char *settings =
        context_format(cx, "algorithm amica\nprecision %s\n%s", mixed ? "mixed" : "double", place);
    TRY(mixture_options(cx, &in->mixture, settings, &options));
    TRY(device_choose(cx, &options, &in->mixture.data, false, &choice));
    TRY(device_open_dataset(cx, &choice, &options, &in->mixture.data, &dataset));
    enum status status = sum_on(cx, dataset, &options, in, sums);
    dataset->ops->close(dataset);
    return status;
}

/* The slope is constant around a node, so a value that rounds to the next one changes it. */
static enum status compare(struct context *cx, const struct problem *problem, bool mixed,
                           bool exactly, const struct sums *expected, const struct sums *actual) {
    int64_t n = problem->components;
    double bound = mixed ? 1e-3 : 1e-4;
    const double figures[][2] = {
        {relative_difference(expected->counts, actual->counts, n * GRID_NODES), 1e-5},
        {relative_difference(expected->score_by_value, actual->score_by_value, n * n), bound},
        {relative_difference(expected->slope_by_square, actual->slope_by_square, n * n), bound},
        {relative_difference(expected->log_densities, actual->log_densities, problem->samples),
         mixed ? 1e-5 : 1e-13},
    };
    printf(exactly ? "  streamed" : mixed ? "  mixed   " : "  double  ");
    for (int k = 0; k < 4; k++) {
        printf("%8.1e%s", figures[k][0], k == 3 ? "\n" : "");
        if (!(figures[k][0] <= (exactly ? 0 : figures[k][1])))
            return FAIL(cx, STATUS_SYSTEM, "figure %d differs", k);
    }
    return STATUS_OK;
}

/* On the tensor cores and on cuBLAS, held and streamed. */
static enum status check_gpu(struct context *cx, const struct inputs *in, bool mixed,
                             const struct sums *on_cpu) {
    for (int desktop = 0; desktop < 2; desktop++) {
        struct sums held, streamed;
        setenv("CUDAICA_DOUBLE_SLOWDOWN", desktop ? "64" : "", 1);
        TRY(sum(cx, in, "device gpu", mixed, &held));
        TRY(compare(cx, in->problem, mixed, false, on_cpu, &held));
        TRY(sum(cx, in, "device gpu\nmaxmemory 1", mixed, &streamed));
        TRY(compare(cx, in->problem, mixed, true, &held, &streamed));
    }
    return STATUS_OK;
}

static enum status check(struct context *cx, const struct problem *problem, bool has_gpu) {
    struct inputs in;
    TRY(make_inputs(cx, problem, &in));
    for (int mixed = 0; mixed < 2; mixed++) {
        struct sums on_cpu, plain = new_sums(cx, problem);
        TRY(sum(cx, &in, "device cpu", mixed, &on_cpu));
        if (problem < problems + PLAIN_PROBLEMS) {
            sum_plainly(&in, on_cpu.values, &plain);
            TRY(compare(cx, problem, mixed, false, &plain, &on_cpu));
        }
        if (has_gpu)
            TRY(check_gpu(cx, &in, mixed, &on_cpu));
    }
    return STATUS_OK;
}

int main(int argc, char **argv) {
    bool brief = argc > 1 && strcmp(argv[1], "--brief") == 0;
    struct context cx = {0};
    struct device_choice choice;
    bool has_gpu =
        device_choose(&cx, &(struct options){.device = CUDAICA_DEVICE_AUTO},
                      &(struct data){.channels = 2, .samples = 100}, false, &choice) != STATUS_OK ||
        choice.card != CUDAICA_DEVICE_CPU;
    if (!has_gpu)
        printf("skipping the GPU: %s\n", cx.messages.failure);
    context_release(&cx);
    size_t count = brief     ? BRIEF_PROBLEMS
                   : has_gpu ? sizeof problems / sizeof *problems
                             : PLAIN_PROBLEMS;
    int failures = linalg_enter(&cx) != STATUS_OK;
    for (size_t i = 0; i < count; i++) {
        bool failed = check(&cx, &problems[i], has_gpu) != STATUS_OK;
        printf("problem %zu: %s\n", i, failed ? cx.messages.failure : "agrees");
        failures += failed;
        context_release(&cx);
    }
    return failures > 0;
}
