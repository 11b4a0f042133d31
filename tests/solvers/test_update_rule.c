/* The CPU back end against the equations of doc/dev/algorithm.md, written as plain loops. The GPU
 * engines are in turn held to the CPU, so this anchors them all. */
#include "api/mixture.h"
#include "base/linalg.h"
#include "solvers/infomax/infomax.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 33, MOST_SAMPLES = 7000, PASSES = 3 };
#define RATE 2e-4

struct plain {
    struct infomax_plan plan;
    int n;
    double x[MOST_SAMPLES * MOST];
    double w[MOST * MOST], d[MOST * MOST], b[MOST], kurtosis[MOST], k[MOST];
    int64_t counter, interval, stable, estimates;
};

static double project(const struct plain *p, int i, int64_t sample) {
    double sum = 0;
    for (int j = 0; j < p->n; j++)
        sum += p->w[i * p->n + j] * p->x[sample * p->n + j];
    return sum;
}

static void update(struct plain *p, const struct shuffle *order, int64_t first) {
    double g[MOST][MOST] = {{0}}, bias_step[MOST] = {0};
    for (int64_t t = first; t < first + p->plan.block; t++) {
        double u[MOST];
        for (int i = 0; i < p->n; i++)
            u[i] = project(p, i, shuffle_sample(order, t)) + p->b[i];
        for (int i = 0; i < p->n; i++) {
            double score = p->plan.extended ? p->k[i] * tanh(u[i]) + u[i] : tanh(u[i] / 2);
            for (int j = 0; j < p->n; j++)
                g[i][j] += (i == j) - score * u[j];
            bias_step[i] -= p->plan.extended ? 2 * tanh(u[i]) : tanh(u[i] / 2);
        }
    }
    for (int i = 0; i < p->n; i++)
        for (int j = 0; j < p->n; j++) {
            p->d[i * p->n + j] *= p->plan.momentum;
            for (int m = 0; m < p->n; m++)
                p->d[i * p->n + j] += RATE * g[i][m] * p->w[m * p->n + j];
        }
    for (int i = 0; i < p->n; i++) {
        for (int j = 0; j < p->n; j++)
            p->w[i * p->n + j] += p->d[i * p->n + j];
        p->b[i] += p->plan.learns_bias ? RATE * bias_step[i] : 0;
    }
}

static void estimate(struct plain *p, const struct shuffle *pool) {
    int64_t samples = p->plan.samples, count = samples < 6000 ? samples : 6000;
    int64_t first = p->counter / p->plan.extended % 7 * count;
    bool changed = false;
    for (int i = 0; i < p->n; i++) {
        double second = 0, fourth = 0;
        for (int64_t t = first; t < first + count; t++) {
            double a = project(p, i, shuffle_sample(pool, t % samples));
            second += a * a / (double)count;
            fourth += a * a * a * a / (double)count;
        }
        p->kurtosis[i] = 0.5 * p->kurtosis[i] + 0.5 * (fourth / (second * second) - 3);
        double sign = p->kurtosis[i] < -0.02 ? -1 : 1;
        changed |= sign != p->k[i];
        p->k[i] = sign;
    }
    p->stable = changed || p->estimates == 0 ? 0 : p->stable + 1;
    p->estimates++;
    if (p->stable == 25) {
        p->interval *= 2;
        p->stable = 0;
    }
}

static void train_plainly(struct plain *p) {
    uint32_t tables[2][SHUFFLE_ROUNDS * 100];
    struct shuffle order = {p->plan.samples, shuffle_side(p->plan.samples), tables[0]};
    struct shuffle pool = {order.samples, order.side, tables[1]};
    for (int i = 0; i < p->n; i++) {
        p->w[i * p->n + i] = 1;
        p->k[i] = (p->plan.extended > 0 && i == 0) || i < -p->plan.extended ? -1 : 1;
    }
    p->interval = p->plan.extended;
    for (int pass = 1; pass <= PASSES; pass++) {
        shuffle_draw(&order, p->plan.seed, shuffle_subsequence(0, pass, SHUFFLE_BLOCKS));
        shuffle_draw(&pool, p->plan.seed, shuffle_subsequence(0, pass, SHUFFLE_POOL));
        for (int64_t first = 0; first + p->plan.block <= order.samples; first += p->plan.block) {
            update(p, &order, first);
            p->counter++;
            if (p->plan.extended > 0 && p->counter % p->interval == 0)
                estimate(p, &pool);
        }
    }
}

static enum status compare(struct context *cx, struct plain *p, int64_t precision) {
    struct mixture mixture;
    struct dataset *dataset;
    struct trainer *cpu;
    struct infomax_state state;
    int64_t n = p->n;
    double mean[MOST], matrix[MOST * MOST] = {0};
    TRY(mixture_make(cx, n, p->plan.samples, &mixture));
    TRY(cpu_dataset_open(cx, &(struct options){.precision = precision}, &mixture.data, &dataset));
    TRY(dataset->ops->load(dataset, &mixture.data, mean));
    for (int i = 0; i < n; i++)
        matrix[i * n + i] = 0.67 / sqrt((double)n); /* to about the sphered data's scale */
    TRY(dataset->ops->transform(dataset, matrix, n));
    TRY(dataset->ops->open_trainer(dataset, cx, &(struct options){0}, &cpu));
    linalg_identity(matrix, n);
    TRY(cpu->ops->project(cpu, matrix, 0, p->plan.samples, p->x));
    train_plainly(p);

    TRY(infomax_state_alloc(cx, n, &state));
    infomax_state_reset(&p->plan, matrix, &state);
    TRY(cpu->ops->plan_infomax(cpu, &p->plan));
    enum status status = STATUS_OK;
    for (int pass = 1; pass <= PASSES && status == STATUS_OK; pass++)
        status = cpu->ops->infomax_pass(cpu, &(struct infomax_pass){0, pass, RATE}, &state);
    cpu->ops->close(cpu);
    TRY(status);

    const double differences[] = {
        relative_difference(p->w, state.weights, n * n),
        relative_difference(p->d, state.velocity, n * n),
        relative_difference(p->b, state.bias, n),
        relative_difference(p->kurtosis, state.kurtosis, n),
        relative_difference(p->k, state.signs, n),
        (double)(p->estimates != state.schedule.estimates),
    };
    for (size_t i = 0; i < sizeof differences / sizeof *differences; i++)
        if (!(differences[i] < (precision == PRECISION_MIXED ? 2e-5 : 1e-12)))
            return FAIL(cx, STATUS_SYSTEM, "figure %zu is off by %g", i, differences[i]);
    return STATUS_OK;
}

int main(void) {
    const struct infomax_plan plans[] = {
        {5, 7000, 48, .extended = 1, .learns_bias = true, .seed = 1},
        {5, 7000, 35, .extended = 3, .learns_bias = false, .momentum = 0.4, .seed = 2},
        {5, 2001, 2, .extended = 1, .learns_bias = true, .seed = 1ULL << 40},
        {5, 2001, 25, .extended = -2, .learns_bias = true, .seed = 3},
        {5, 2001, 25, .extended = -9, .learns_bias = true, .seed = 3},
        {5, 2001, 61, .extended = 0, .learns_bias = true, .momentum = 0.2, .seed = 4},
        {5, 500, 500, .extended = 0, .learns_bias = false, .seed = 5},
        /* These blocks are cut into parts, the parts into strips and the weights into slices. */
        {19, 7000, 231, .extended = 2, .learns_bias = true, .momentum = 0.3, .seed = 6},
        {33, 7000, 401, .extended = 4, .learns_bias = true, .seed = 7},
        {33, 7000, 261, .extended = 4, .learns_bias = true, .seed = 9},
        {32, 2001, 200, .extended = 0, .learns_bias = true, .seed = 8},
    };
    static struct plain plain;
    int failures = 0;
    if (linalg_enter(&(struct context){0}) != STATUS_OK)
        return 1;
    for (size_t i = 0; i < sizeof plans / sizeof *plans; i++)
        for (int precision = PRECISION_DOUBLE; precision <= PRECISION_MIXED; precision++) {
            struct context cx = {0};
            memset(&plain, 0, sizeof plain);
            plain.plan = plans[i];
            plain.n = (int)plans[i].components;
            bool failed = compare(&cx, &plain, precision) != STATUS_OK;
            printf("plan %zu, %s: %s\n", i, precision == PRECISION_MIXED ? "mixed" : "double",
                   failed ? cx.messages.failure : "agrees");
            failures += failed;
            context_release(&cx);
        }
    return failures > 0;
}
