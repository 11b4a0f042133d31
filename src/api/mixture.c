#include "api/mixture.h"

#include "api/decompose.h"
#include "api/device.h"
#include "api/options.h"
#include "base/linalg.h"
#include "core/shuffle.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* In (-1, 1), and never 0. */
static double uniform(uint32_t stream, int64_t position) {
    const uint32_t counter[4] = {(uint32_t)position, (uint32_t)(position >> 32)}, key[2] = {stream};
    uint32_t words[4];
    philox4x32_10(counter, key, words);
    return (words[0] + 0.5) / 0x1p31 - 1;
}

enum status mixture_make(struct context *cx, int64_t channels, int64_t samples,
                         struct mixture *mixture) {
    float *values = context_alloc(cx, channels * samples, sizeof *values);
    double *sources = context_doubles(cx, channels * samples);
    double *mixed = context_doubles(cx, channels * samples);
    mixture->mixing = context_doubles(cx, channels * channels);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < channels * channels; k++) /* the diagonal keeps it well conditioned */
        mixture->mixing[k] = uniform(0, k) + (k % (channels + 1) ? 0 : 2 * sqrt((double)channels));
    for (int64_t k = 0; k < channels * samples; k++) {
        double drawn = uniform(1, k);
        sources[k] = k / samples % 4 == 1 ? 2 * drawn : copysign(log(fabs(drawn)), drawn);
    }
    linalg_multiply(mixed, mixture->mixing, sources, channels, channels, samples);
    for (int64_t i = 0; i < channels; i++)
        for (int64_t t = 0; t < samples; t++)
            values[t * channels + i] = (float)(mixed[i * samples + t] + (double)i);
    mixture->data = (struct data){
        channels, samples, sizeof(float), values, .channel_stride = 1, .sample_stride = channels};
    return STATUS_OK;
}

enum status mixture_options(struct context *cx, const struct mixture *mixture, const char *settings,
                            struct options *options) {
    /* Finishing would hide a fault in Infomax's kernels. */
    char *lines =
        context_format(cx, "algorithm infomax\nfinish off\nprecision double\n%s", settings);
    char *rest, name[32], value[32];
    if (!lines)
        return FAIL_MEMORY(cx);
    *options = options_or_defaults(NULL)->values;
    options->quality = false;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (*line != '#' && sscanf(line, "%31s %31s", name, value) == 2)
            TRY(options_set(cx, options, name, value));
    return options_resolve(cx, options, &mixture->data);
}

enum status mixture_train(struct context *cx, const struct mixture *mixture,
                          const struct options *options, const struct hooks *hooks,
                          struct decomposition *result) {
    struct device_choice choice;
    struct dataset *dataset;
    struct preparation prepared;
    *result = (struct decomposition){0};
    TRY(device_choose(cx, options, &mixture->data, true, &choice));
    TRY(device_open_dataset(cx, &choice, options, &mixture->data, &dataset));
    enum status status = decompose_prepare(cx, options, &mixture->data, dataset, &prepared);
    if (status == STATUS_OK)
        status = decompose_train(cx, options, &prepared, hooks, result);
    dataset->ops->close(dataset);
    return status;
}

enum status mixture_decompose(struct context *cx, const struct mixture *mixture,
                              const char *settings, int64_t device, int64_t engine,
                              struct decomposition *result) {
    struct options options;
    TRY(mixture_options(cx, mixture, settings, &options));
    options.device = device;
    options.engine = engine;
    return mixture_train(cx, mixture, &options, &(struct hooks){0}, result);
}

static double excess_over_largest(const double *values, int64_t count, int64_t stride) {
    double sum = 0, largest = 0;
    for (int64_t k = 0; k < count; k++) {
        sum += fabs(values[k * stride]);
        largest = fmax(largest, fabs(values[k * stride]));
    }
    return sum / largest - 1;
}

enum status mixture_distance(struct context *cx, const struct mixture *mixture,
                             const struct decomposition *result, double *distance) {
    int64_t n = result->channels;
    double *unmixing = context_doubles(cx, n * n), *product = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(unmixing, result->weights, result->sphere, n, n, n);
    linalg_multiply(product, unmixing, mixture->mixing, n, n, n);
    *distance = 0;
    for (int64_t i = 0; i < n; i++)
        *distance +=
            excess_over_largest(product + i * n, n, 1) + excess_over_largest(product + i, n, n);
    *distance /= (double)(2 * n * (n - 1));
    return STATUS_OK;
}

static double worse(double a, double b) {
    return isnan(a) || a > b ? a : b;
}

double relative_difference(const double *expected, const double *actual, int64_t count) {
    double difference = 0, magnitude = 0;
    for (int64_t k = 0; k < count; k++) {
        difference = worse(difference, fabs(expected[k] - actual[k]));
        magnitude = fmax(magnitude, fabs(expected[k]));
    }
    return difference == 0 ? 0 : difference / magnitude;
}

double decomposition_difference(const struct decomposition *expected,
                                const struct decomposition *actual) {
    int64_t n = expected->components, c = expected->channels;
    if (actual->components != n || actual->training.passes != expected->training.passes ||
        actual->training.restarts != expected->training.restarts ||
        actual->training.sign_estimates != expected->training.sign_estimates)
        return INFINITY;
    return worse(worse(relative_difference(expected->weights, actual->weights, n * c),
                       relative_difference(expected->sphere, actual->sphere, c * c)),
                 worse(relative_difference(expected->bias, actual->bias, n),
                       relative_difference(expected->signs, actual->signs, n)));
}
