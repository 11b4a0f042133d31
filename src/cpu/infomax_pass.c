/* One pass of block updates on OpenBLAS. */
#include "cpu.h"

#include <cblas.h>
#include <string.h>

static struct shuffle new_shuffle(struct context *cx, int64_t samples) {
    uint32_t side = shuffle_side(samples);
    return (struct shuffle){samples, side,
                            context_alloc(cx, (int64_t)SHUFFLE_ROUNDS * side, sizeof(uint32_t))};
}

enum status cpu_plan_infomax(struct backend *self, const struct infomax_plan *plan) {
    struct cpu_backend *cpu = (struct cpu_backend *)self;
    struct context *cx = self->cx;
    int64_t n = plan->components;
    cpu->plan = *plan;
    cpu->order = new_shuffle(cx, plan->samples);
    cpu->pool_order = new_shuffle(cx, plan->samples);
    cpu->block = context_doubles(cx, plan->block * n);
    cpu->projected = context_doubles(cx, plan->block * n);
    cpu->scores = context_doubles(cx, plan->block * n);
    cpu->gradient = context_doubles(cx, n * n);
    cpu->step = context_doubles(cx, n * n);
    cpu->sums = context_doubles(cx, 2 * n);
    return cx->exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

/* projected = W * (the samples at `count` positions of an order), for at most a block. */
static void project(struct cpu_backend *cpu, const struct shuffle *order, int64_t first,
                    int64_t count, const double *weights) {
    int n = (int)cpu->plan.components;
    for (int64_t t = 0; t < count; t++)
        memcpy(cpu->block + t * n,
               cpu->data + shuffle_sample(order, (first + t) % order->samples) * n,
               (size_t)n * sizeof(double));
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, n, n, 1, cpu->block, n,
                weights, n, 0, cpu->projected, n);
}

/* Adds the bias to U, forms Z from it and then updates the bias. */
static void score(struct cpu_backend *cpu, double rate, struct infomax_state *state) {
    const struct infomax_plan *plan = &cpu->plan;
    int64_t n = plan->components;
    double *tanh_sums = cpu->sums, linear = plan->extended ? 1 : 0;
    for (double *u = cpu->projected; u < cpu->projected + plan->block * n; u += n)
#pragma omp simd
        for (int64_t i = 0; i < n; i++)
            u[i] += state->bias[i];
    cpu_tanh(cpu->scores, cpu->projected, plan->extended ? 1 : 0.5, plan->block * n);

    memset(tanh_sums, 0, (size_t)n * sizeof(double));
    for (int64_t t = 0; t < plan->block; t++) {
        double *z = cpu->scores + t * n, *u = cpu->projected + t * n;
#pragma omp simd
        for (int64_t i = 0; i < n; i++) {
            tanh_sums[i] += z[i];
            z[i] = state->signs[i] * z[i] + linear * u[i];
        }
    }
    for (int64_t i = 0; i < n && plan->learns_bias; i++)
        state->bias[i] -= (plan->extended ? 2 : 1) * rate * tanh_sums[i];
}

static void update_weights(struct cpu_backend *cpu, double rate, struct infomax_state *state) {
    int n = (int)cpu->plan.components, block = (int)cpu->plan.block;
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, n, n, block, 1, cpu->scores, n,
                cpu->projected, n, 0, cpu->gradient, n);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, cpu->gradient, n,
                state->weights, n, 0, cpu->step, n);
    bool sound = true;
    for (int64_t k = 0; k < (int64_t)n * n; k++) {
        state->velocity[k] = rate * (block * state->weights[k] - cpu->step[k]) +
                             cpu->plan.momentum * state->velocity[k];
        state->weights[k] += state->velocity[k];
        sound &= weight_is_sound(state->weights[k]);
    }
    state->blown_up = !sound;
}

static void estimate_signs(struct cpu_backend *cpu, struct infomax_state *state) {
    const struct infomax_plan *plan = &cpu->plan;
    int64_t n = plan->components, count = pool_slice_samples(plan->samples);
    int64_t first = pool_slice_after(state->blocks, plan->extended) * count;
    double *squares = cpu->sums, *fourths = cpu->sums + n;
    memset(cpu->sums, 0, (size_t)(2 * n) * sizeof(double));
    for (int64_t done = 0; done < count; done += plan->block) {
        int64_t length = count - done < plan->block ? count - done : plan->block;
        project(cpu, &cpu->pool_order, first + done, length, state->weights);
        for (const double *a = cpu->projected; a < cpu->projected + length * n; a += n)
#pragma omp simd
            for (int64_t i = 0; i < n; i++) {
                double square = a[i] * a[i];
                squares[i] += square;
                fourths[i] += square * square;
            }
    }
    bool changed = false;
    for (int64_t i = 0; i < n; i++) {
        state->kurtosis[i] = smoothed_kurtosis(state->kurtosis[i], squares[i], fourths[i], count);
        double sign = sign_of_kurtosis(state->kurtosis[i]);
        changed |= sign != state->signs[i];
        state->signs[i] = sign;
    }
    sign_schedule_advance(&state->schedule, changed);
}

enum status cpu_infomax_pass(struct backend *self, const struct infomax_pass *pass,
                             struct infomax_state *state) {
    struct cpu_backend *cpu = (struct cpu_backend *)self;
    const struct infomax_plan *plan = &cpu->plan;
    shuffle_draw(&cpu->order, plan->seed,
                 shuffle_subsequence(pass->restart, pass->pass, SHUFFLE_BLOCKS));
    shuffle_draw(&cpu->pool_order, plan->seed,
                 shuffle_subsequence(pass->restart, pass->pass, SHUFFLE_POOL));
    for (int64_t block = 0; block < plan->samples / plan->block && !state->blown_up; block++) {
        TRY(context_check_stop(self->cx));
        project(cpu, &cpu->order, block * plan->block, plan->block, state->weights);
        score(cpu, pass->rate, state);
        update_weights(cpu, pass->rate, state);
        if (++state->blocks == state->schedule.due)
            estimate_signs(cpu, state);
    }
    return STATUS_OK;
}
