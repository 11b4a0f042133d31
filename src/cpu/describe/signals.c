/* The activations of a few components, and a task for each that measures it. */
#include "cpu/describe/describe.h"

#include "base/counts.h"
#include "base/vectors.h"
#include "cpu/cpu.h"

#include <cblas.h>
#include <string.h>

enum {
    CHUNK_ROWS = 512,
    /* Each group costs a pass over the samples, so it is as large as this many values allow. */
    GROUP_VALUES = 1 << 25,
    LEAST_GROUP = MAX_WORKERS,
    MOST_GROUP = 64,
};

struct cpu_signals {
    struct signals base;
    const struct cpu_trainer *cpu;
    const struct signal_plan *plan;
    int workers;
    int64_t rows, scratch_floats;
    float *values;  /* most x rows */
    float *weights; /* most x width */
    float *scratch; /* for each worker */

    int count;
    const struct signal_sums *sums;
};

static WIDEST_VECTORS(void, narrow, (const double *from, int64_t count, float *to),
                      (from, count, to)) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = (float)from[i];
}

/* The samples are sphered, so floats lose nothing that a spectrum could show. */
static void unmix_chunk(void *shared, int64_t chunk, int worker) {
    const struct cpu_signals *signals = shared;
    const struct cpu_samples *held = &signals->cpu->held;
    int64_t first = chunk * CHUNK_ROWS, rows = smaller(CHUNK_ROWS, signals->rows - first);
    int64_t width = held->width;
    float *samples = signals->scratch + worker * signals->scratch_floats;
    for (int64_t t = 0; t < rows; t++)
        if (held->arithmetic->bytes == sizeof(float))
            memcpy(samples + t * width, cpu_sample(held, first + t), (size_t)width * sizeof(float));
        else
            narrow((const double *)cpu_sample(held, first + t), width, samples + t * width);
    float *product = samples + CHUNK_ROWS * width;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, signals->count, (int)rows, (int)width, 1,
                signals->weights, (int)width, samples, (int)width, 0, product, CHUNK_ROWS);
    for (int64_t k = 0; k < signals->count; k++)
        memcpy(signals->values + k * signals->rows + first, product + k * CHUNK_ROWS,
               (size_t)rows * sizeof(float));
}

static WIDEST_VECTORS(double, sum_products,
                      (const float *one, const float *other, struct sample_range range),
                      (one, other, range)) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t t = range.first; t < range.end; t++)
        sum += (double)one[t] * other[t];
    return sum;
}

static WIDEST_VECTORS(float, find_beat_level,
                      (const struct signal_plan *plan, const float *signal, int64_t rows),
                      (plan, signal, rows)) {
    int64_t reach = plan->beat_rule.reach;
    double squares = 0, cubes = 0;
    for (int64_t i = 0; i < plan->beat_ranges.count; i++) {
        struct sample_range range = plan->beat_ranges.each[i];
#pragma omp simd reduction(+ : squares, cubes)
        for (int64_t t = range.first + reach; t < range.end - reach; t++) {
            double value = beat_sharpness(signal + t, reach);
            squares += value * value;
            cubes += value * value * value;
        }
    }
    return beat_level(squares, cubes, rows);
}

static int64_t next_peak(const struct beat_rule *rule, float level, const float *signal, int64_t t,
                         int64_t end) {
    int64_t peak = end;
    float sign = copysignf(1, level), height = fabsf(level);
    for (; t < end && t <= peak + rule->refractory; t++) {
        float value = sign * beat_sharpness(signal + t, rule->reach);
        if (value > height) {
            height = value;
            peak = t;
        }
    }
    return peak;
}

static void measure_component(void *shared, int64_t k, int worker) {
    const struct cpu_signals *signals = shared;
    const struct signal_plan *plan = signals->plan;
    const struct signal_sums *sums = signals->sums;
    const float *signal = signals->values + k * signals->rows;
    float *scratch = signals->scratch + worker * signals->scratch_floats;
    double *products = sums->products + k * plan->ranges.count * (1 + plan->reference_count);
    for (int64_t i = 0; i < plan->ranges.count; i++) {
        *products++ = sum_products(signal, signal, plan->ranges.each[i]);
        for (int r = 0; r < plan->reference_count; r++)
            *products++ =
                sum_products(signal, plan->references + r * signals->rows, plan->ranges.each[i]);
    }
    if (plan->mean_spectrum.windows.count > 0)
        spectrum_sum(&plan->mean_spectrum, signal, scratch,
                     sums->powers + k * 2 * plan->mean_spectrum.bins);
    if (plan->median_spectrum.windows.count > 0)
        spectrum_median(&plan->median_spectrum, signal, scratch,
                        sums->medians + k * plan->median_spectrum.bins);
    if (plan->lagged.windows.count > 0)
        lags_sum(&plan->lagged, signal, scratch, sums->lags + k * plan->lagged.lags);
    if (plan->beat_ranges.count > 0) {
        float level = find_beat_level(plan, signal, signals->rows);
        struct beat_tally tally = {0};
        for (int64_t i = 0; i < plan->beat_ranges.count; i++)
            beats_tally(&plan->beat_rule, level, signal, plan->beat_ranges.each[i], next_peak,
                        &tally);
        sums->beats[k] = tally;
    }
}

static enum status measure(struct signals *self, const double *weights, int count,
                           const struct signal_sums *sums) {
    struct cpu_signals *signals = (struct cpu_signals *)self;
    signals->count = count;
    signals->sums = sums;
    narrow(weights, count * signals->cpu->held.width, signals->weights);
    parallel_for(signals->workers, 1 + (signals->rows - 1) / CHUNK_ROWS, unmix_chunk, signals);
    parallel_for(signals->workers, count, measure_component, signals);
    return STATUS_OK;
}

static enum status fetch(struct signals *self, int component, int64_t first, int64_t length,
                         float *values) {
    const struct cpu_signals *signals = (struct cpu_signals *)self;
    memcpy(values, signals->values + component * signals->rows + first,
           (size_t)length * sizeof *values);
    return STATUS_OK;
}

enum status cpu_open_signals(struct trainer *self, const struct signal_plan *plan,
                             struct signals **signals) {
    static const struct signal_ops ops = {measure, fetch};
    struct context *cx = self->cx;
    int64_t group = smaller(larger(GROUP_VALUES / self->samples, LEAST_GROUP), MOST_GROUP);
    int64_t most = smaller(group, self->width), workers = smaller(parallel_share(cx), most);
    int64_t scratch = larger(
        larger(CHUNK_ROWS * (self->width + most), lags_scratch(&plan->lagged)),
        larger(spectrum_scratch(&plan->mean_spectrum), spectrum_scratch(&plan->median_spectrum)));
    struct cpu_signals *opened = context_alloc(cx, 1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(cx);
    *opened = (struct cpu_signals){
        .base = {&ops, (int)most},
        .cpu = (struct cpu_trainer *)self,
        .plan = plan,
        .workers = (int)workers,
        .rows = self->samples,
        .scratch_floats = (scratch / CACHE_LINE + 1) * CACHE_LINE,
        .values = cpu_alloc(cx, most * self->samples, sizeof(float)),
        .weights = cpu_alloc(cx, most * self->width, sizeof(float)),
    };
    opened->scratch = cpu_alloc(cx, workers * opened->scratch_floats, sizeof(float));
    *signals = &opened->base;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
