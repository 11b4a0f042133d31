#include "api/self_test.h"

#include "api/decompose.h"
#include "api/device.h"
#include "base/linalg.h"
#include "core/shuffle.h"
#include "job/keys.h"
#include "job/script.h"

#include <math.h>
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

enum status mixture_decompose(struct context *cx, const struct mixture *mixture,
                              const char *settings, int64_t device, int64_t engine,
                              struct decomposition *result) {
    const struct data *data = &mixture->data;
    struct job job = {.dialect = DIALECT_NO_SCRIPT};
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        if (key->required) /* files and shape, which nothing here reads */
            TRY(key_set(cx, &job, key, "2", GIVEN_AS_OPTION));
    TRY(script_parse(cx, &job, settings, strlen(settings), "the self-test"));
    TRY(job_complete(cx, &job));
    TRY(job_fit_to_shape(cx, &job, data->channels, data->samples));
    job.options.device = device;
    job.options.engine = engine;

    struct dataset *dataset;
    struct preparation prepared;
    *result = (struct decomposition){0};
    TRY(dataset_open(cx, &job.options, data, &dataset));
    enum status status = decompose_prepare(cx, &job.options, data, dataset, &prepared);
    if (status == STATUS_OK)
        status = decompose_train(cx, &job.options, &prepared, &(struct hooks){0}, result);
    dataset->ops->close(dataset);
    return status;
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

static enum status measure(struct context *cx, int64_t device, int64_t engine,
                           struct self_test *figures) {
    struct mixture mixture;
    struct decomposition on_cpu, result;
    TRY(mixture_make(cx, 19, 20000, &mixture));
    TRY(mixture_decompose(cx, &mixture, "maxsteps 3", DEVICE_CPU, ENGINE_AUTO, &on_cpu));
    TRY(mixture_decompose(cx, &mixture, "maxsteps 3", device, engine, &result));
    figures->difference = decomposition_difference(&on_cpu, &result);
    TRY(mixture_decompose(cx, &mixture, "lrate 5e-4\nannealstep 0.8\nstop 1e-5", device, engine,
                          &result));
    return mixture_distance(cx, &mixture, &result, &figures->distance);
}

enum status self_test_run(struct context *cx, int64_t device, int64_t engine,
                          struct self_test *figures) {
    struct context quiet = {0};
    *figures = (struct self_test){NAN, NAN};
    TRY(linalg_enter(cx));
    enum status status = measure(&quiet, device, engine, figures);
    linalg_leave();
    context_release(&quiet);
    if (status != STATUS_OK)
        return FAIL(cx, status, "%s", quiet.messages.failure);
    if (figures->difference <= SELF_TEST_MOST_DIFFERENCE &&
        figures->distance <= SELF_TEST_MOST_DISTANCE)
        return STATUS_OK;
    return FAIL(cx, device == DEVICE_CPU ? STATUS_SYSTEM : STATUS_GPU,
                "wrong numbers: %.1e from the CPU's (at most %g is right), and %.3f from the true "
                "mixing (at most %g); rebuild cudaica against the libraries that it runs with, and "
                "check LD_LIBRARY_PATH",
                figures->difference, SELF_TEST_MOST_DIFFERENCE, figures->distance,
                SELF_TEST_MOST_DISTANCE);
}
