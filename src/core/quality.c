#include "core/quality.h"

#include "base/linalg.h"
#include "core/activations.h"
#include "core/host_measures.h"
#include "core/prepare/prepare.h"

struct measuring {
    struct decomposition *result;
    struct trainer *trainer; /* null if the host makes the sums */
    struct host_measures host;
    struct time_courses channels, components;
};

static enum status plan_channels(struct context *cx, const struct channel_statistics *statistics,
                                 struct time_courses *channels) {
    int64_t c = statistics->count;
    double *units = context_doubles(cx, c);
    *channels = (struct time_courses){c, .units = units,
                                      .figures = context_alloc(cx, c, sizeof *channels->figures)};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < c; i++)
        units[i] = statistics->deviation[i] > 0 ? statistics->deviation[i] : 1;
    return STATUS_OK;
}

/* From the trainer's sphered samples to the components in their final order. */
static const double *ordered_weights(struct context *cx, const struct decomposition *result) {
    int64_t n = result->components;
    double *weights = context_doubles(cx, n * n);
    for (int64_t k = 0; weights && k < n; k++)
        for (int64_t j = 0; j < n; j++)
            weights[k * n + j] = result->order[k].orientation *
                                 result->trained_weights[result->order[k].trained_row * n + j];
    return weights;
}

/* The bias is found anew, because the trained one belongs to the last few blocks. */
static enum status plan_components(struct context *cx, struct measuring *measuring) {
    const struct decomposition *result = measuring->result;
    int64_t c = result->channels, n = result->components;
    double *units = context_doubles(cx, n);
    measuring->components = (struct time_courses){
        .count = n,
        .weights = measuring->trainer ? ordered_weights(cx, result) : result->unmixing,
        .units = units,
        .gain = result->model.has_bias ? score_gain(result->model.extended) : 0,
        .figures = context_alloc(cx, n, sizeof(struct distribution_figures)),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < n; k++)
        for (int64_t i = 0; i < c; i++)
            units[k] += fabs(result->unmixing[k * c + i]) * measuring->channels.units[i];
    return STATUS_OK;
}

static double total_entropy(const struct time_courses *time_courses) {
    double sum = 0;
    for (int64_t k = 0; k < time_courses->count; k++)
        sum += time_courses->figures[k].entropy + log2(time_courses->units[k]);
    return sum;
}

/* Where signs are estimated from a few samples, a Gaussian component's sign flickers, and its scale
 * suits neither. That says nothing of the separation. */
static bool scale_is_settled(const struct decomposition *result, int64_t component) {
    int64_t samples = result->model.sign_samples;
    return samples == 0 ||
           !(fabs(result->quality.kurtosis[component]) < 3 * sqrt(24 / (double)samples));
}

static enum status find_gradient(struct context *cx, struct measuring *measuring, double *largest) {
    const struct decomposition *result = measuring->result;
    const struct time_courses *components = &measuring->components;
    struct trainer *trainer = measuring->trainer;
    int64_t n = components->count;
    double *bias = context_doubles(cx, n), *sums = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < n; k++)
        bias[k] = components->units[k] * components->figures[k].balance;
    const struct score_rule rule = {components->weights, bias, result->signs,
                                    result->model.extended};
    TRY(trainer ? trainer->ops->score_products(trainer, &rule, sums)
                : host_score_products(&measuring->host, &rule, sums));
    *largest = 0;
    for (int64_t k = 0; k < n * n; k++) {
        if (k / n == k % n && !scale_is_settled(result, k / n))
            continue;
        double entry = fabs(sums[k] / (double)result->samples - (k / n == k % n));
        *largest = entry > *largest || isnan(entry) ? entry : *largest;
    }
    return STATUS_OK;
}

static enum status measure_components(struct context *cx, struct measuring *measuring) {
    const struct source_model *model = &measuring->result->model;
    const struct time_courses *components = &measuring->components;
    struct quality *quality = &measuring->result->quality;
    struct trainer *trainer = measuring->trainer;
    quality->kurtosis = context_doubles(cx, components->count);
    if (!quality->kurtosis)
        return FAIL_MEMORY(cx);
    TRY(trainer ? trainer->ops->describe(trainer, components)
                : host_describe(&measuring->host, components));
    for (int64_t k = 0; k < components->count; k++)
        quality->kurtosis[k] = components->figures[k].kurtosis;
    if (!model->is_unknown && !model->learned)
        return find_gradient(cx, measuring, &quality->gradient);
    quality->gradient = model->is_unknown ? NAN : model->learned_gradient;
    return STATUS_OK;
}

static enum status log2_determinant(struct context *cx, const double *matrix, int64_t size,
                                    double *logarithm) {
    double *copy = context_doubles(cx, size * size);
    int *pivots = context_alloc(cx, size, sizeof *pivots);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    memcpy(copy, matrix, (size_t)(size * size) * sizeof *copy);
    TRY(linalg_log_determinant(cx, copy, size, pivots, logarithm));
    *logarithm /= M_LN2;
    return STATUS_OK;
}

enum status quality_measure_channels(struct context *cx,
                                     const struct channel_statistics *statistics,
                                     struct dataset *dataset, double *entropy) {
    struct time_courses channels;
    TRY(plan_channels(cx, statistics, &channels));
    TRY(dataset->ops->describe(dataset, &channels));
    *entropy = total_entropy(&channels);
    return STATUS_OK;
}

enum status quality_measure(struct context *cx, const struct data *data,
                            const struct channel_statistics *channels, struct trainer *trainer,
                            double channels_entropy, struct decomposition *result) {
    double volume;
    int64_t n = result->components;
    struct quality *quality = &result->quality;
    struct data on_host = *data;
    struct measuring measuring = {result, trainer && trainer->can_sort ? trainer : NULL,
                                  .host = {cx, &on_host, result->mean, .components = n}};
    if (!measuring.trainer || (isnan(channels_entropy) && n == result->channels))
        TRY(prepare_on_host(cx, &on_host));
    TRY(plan_channels(cx, channels, &measuring.channels));
    TRY(plan_components(cx, &measuring));
    TRY(measure_components(cx, &measuring));

    double components_entropy = total_entropy(&measuring.components);
    TRY(log2_determinant(cx, result->covariance, n, &volume));
    quality->separation = ((double)n * log2(2 * M_PI * M_E) + volume) / 2 - components_entropy;
    quality->mir = NAN;
    if (n < result->channels)
        return STATUS_OK;
    if (isnan(channels_entropy)) {
        TRY(host_describe(&measuring.host, &measuring.channels));
        channels_entropy = total_entropy(&measuring.channels);
    }
    TRY(log2_determinant(cx, result->unmixing, n, &volume));
    quality->mir = channels_entropy - components_entropy + volume;
    return STATUS_OK;
}
