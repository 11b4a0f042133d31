/* The sums over the components' activations, and ICLabel's network, on the GPU against the CPU. In
 * however many groups the components are measured, the bytes must be the same. `--brief` runs the
 * small cases that suit compute-sanitizer. */
#include "../support/gpu_test.h"
#include "api/device.h"
#include "api/mixture.h"
#include "base/counts.h"
#include "base/linalg.h"
#include "core/describe/label_features.h"
#include "core/describe/pulse.h"
#include "core/describe/spectrum.h"
#include "core/describe/time_course.h"

#include <string.h>

static const struct problem {
    int64_t channels, epochs, frames;
    double rate;
    const char *settings;
} problems[] = {
    {3, 1, 2501, 100, "precision mixed"},    {2, 3, 1500, 3000, "maxmemory 1"},
    {33, 41, 777, 250, "precision double"},  {65, 1, 70001, 511.7, "precision mixed"},
    {131, 1, 20000, 1000, "maxmemory 1"},    {5, 1, 1100000, 160, "precision double"},
    {4, 1, 90000, 5000, "precision double"},
};
enum { BRIEF_PROBLEMS = 2, REFERENCES = 2, FETCHED = 100 };
#define MOST_DIFFERENCE 2e-5

static float next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return (float)(*state >> 8) / (1 << 23) - 1;
}

static float *random_floats(struct context *cx, int64_t count, float size, uint32_t seed) {
    float *values = context_alloc(cx, count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++)
        values[i] = size * next_random(&seed);
    return values;
}

/* Noise, with a pulse of either sign that now and then misses a beat. */
static struct data make_data(struct context *cx, const struct problem *problem) {
    int64_t c = problem->channels, samples = problem->epochs * problem->frames;
    float *values = random_floats(cx, c * samples, 1, 1);
    for (int64_t i = 0; values && i < c; i++)
        for (int64_t t = i, beat = 0; t < samples; t += (int64_t)(0.7 * problem->rate) + i, beat++)
            values[t * c + i] += beat % 9 == 8 ? 0 : i % 2 ? 30.0F : -30.0F;
    return (struct data){c,
                         samples,
                         sizeof(float),
                         values,
                         .channel_stride = 1,
                         .sample_stride = c,
                         .epochs = problem->epochs,
                         .sample_rate = problem->rate};
}

static struct signal_plan make_plan(struct context *cx, const struct data *data) {
    int64_t frames = data->samples / data->epochs;
    struct kept_stretch *stretches = context_alloc(cx, data->epochs, sizeof *stretches);
    for (int64_t i = 0; i < data->epochs; i++)
        stretches[i] = (struct kept_stretch){i * frames, i * frames, frames};
    const struct timeline timeline = {data, stretches, data->epochs, data->samples,
                                      data->sample_rate};
    const struct feature_plan features = feature_plan(cx, &timeline);
    struct signal_plan plan = {time_course_plan(cx, &timeline).ranges,
                               random_floats(cx, REFERENCES * data->samples, 1, 2),
                               REFERENCES,
                               spectrum_plan(cx, &timeline).fourier,
                               features.spectrum,
                               .lagged = features.lagged};
    pulse_plan(cx, &timeline, &plan);
    return plan;
}

enum { PRODUCTS, POWERS, MEDIANS, LAGS, BEATS, VALUES, LOGITS, FIGURES };

struct figures {
    double *values[FIGURES];
    int64_t columns[FIGURES]; /* for each component */
};

static enum status measure(struct trainer *trainer, const struct signal_plan *plan, int group,
                           const struct figures *figures) {
    int64_t n = trainer->width;
    double *weights = context_doubles(trainer->cx, n * n);
    uint32_t seed = 3;
    for (int64_t i = 0; i < n * n; i++)
        weights[i] = i % (n + 1) == 0 ? 1 : 0.05 * next_random(&seed);
    struct signals *signals;
    TRY(trainer->ops->open_signals(trainer, plan, &signals));
    group = (int)smaller(group, signals->most);
    for (int64_t first = 0; first < n; first += group) {
#define ROW(figure) (figures->values[figure] + first * figures->columns[figure])
        const struct signal_sums sums = {ROW(PRODUCTS), ROW(POWERS), ROW(MEDIANS), ROW(LAGS),
                                         (struct beat_tally *)ROW(BEATS)};
        int count = (int)smaller(group, n - first);
        TRY(signals->ops->measure(signals, weights + first * n, count, &sums));
        for (int k = 0; k < count; k++) {
            float fetched[FETCHED];
            TRY(signals->ops->fetch(signals, k, trainer->samples - FETCHED, FETCHED, fetched));
            for (int t = 0; t < FETCHED; t++)
                ROW(VALUES)[k * FETCHED + t] = fetched[t];
        }
#undef ROW
    }
    return STATUS_OK;
}

/* Two inputs of each branch for each component, so that the widest problem needs two batches. */
static enum status classify(struct trainer *trainer, double *logits) {
    const struct label_model model = label_model_shape();
    struct network branches[] = {model.image, model.spectrum};
    int64_t count = 2 * trainer->width;
    float *outputs = context_alloc(trainer->cx, count * LABEL_COUNT, sizeof *outputs);
    for (struct network *network = branches; network < branches + 2; network++) {
        const float *inputs =
            random_floats(trainer->cx, count * layer_inputs(network->layers), 1, 4);
        network->weights = random_floats(trainer->cx, network_weights(network),
                                         network == branches ? 0.05F : 0.2F, 5);
        TRY(trainer->ops->run_network(trainer, network, inputs, count, outputs));
        for (int64_t i = 0; i < count * LABEL_COUNT; i++)
            *logits++ = outputs[i];
    }
    return STATUS_OK;
}

static enum status use_dataset(struct context *cx, struct dataset *dataset,
                               const struct options *options, const struct data *data, int group,
                               struct figures *figures) {
    const struct signal_plan plan = make_plan(cx, data);
    int64_t c = data->channels;
    *figures = (struct figures){.columns = {plan.ranges.count * (1 + REFERENCES),
                                            INT64_C(2) * plan.mean_spectrum.bins,
                                            plan.median_spectrum.bins, plan.lagged.lags, 3, FETCHED,
                                            INT64_C(4) * LABEL_COUNT}};
    for (int figure = 0; figure < FIGURES; figure++)
        figures->values[figure] = context_doubles(cx, c * figures->columns[figure]);
    double *mean = context_doubles(cx, c), *identity = context_doubles(cx, c * c);
    if (cx->arena.exhausted || plan.lagged.windows.count == 0)
        return FAIL(cx, STATUS_SYSTEM, "the problem has no plan");
    struct trainer *trainer;
    TRY(dataset->ops->load(dataset, data, mean));
    TRY(dataset->ops->scatter(dataset, identity));
    linalg_identity(identity, c);
    TRY(dataset->ops->transform(dataset, identity, c));
    TRY(dataset->ops->open_trainer(dataset, cx, options, &trainer));
    enum status status = measure(trainer, &plan, group, figures);
    if (status == STATUS_OK)
        status = classify(trainer, figures->values[LOGITS]);
    trainer->ops->close(trainer);
    return status;
}

static enum status find_figures(struct context *cx, const struct problem *problem,
                                const char *device, int group, struct figures *figures) {
    const struct mixture mixture = {.data = make_data(cx, problem)};
    const char *settings = context_format(cx, "device %s\n%s", device, problem->settings);
    struct options options;
    struct device_choice choice;
    struct dataset *dataset;
    TRY(cx->arena.exhausted ? FAIL_MEMORY(cx) : mixture_options(cx, &mixture, settings, &options));
    TRY(device_choose(cx, &options, &mixture.data, false, &choice));
    TRY(device_open_dataset(cx, &choice, &options, &mixture.data, &dataset));
    enum status status = use_dataset(cx, dataset, &options, &mixture.data, group, figures);
    dataset->ops->close(dataset);
    return status;
}

static enum status check(struct context *cx, size_t number) {
    const struct problem *problem = &problems[number];
    struct figures expected, actual, in_twos;
    TRY(find_figures(cx, problem, "cpu", CUDAICA_MAX_CHANNELS, &expected));
    TRY(find_figures(cx, problem, "gpu", CUDAICA_MAX_CHANNELS, &actual));
    TRY(find_figures(cx, problem, "gpu", 2, &in_twos));
    bool can_beat = (double)(problem->epochs * problem->frames) > 20 * problem->rate;
    if (can_beat && !(expected.values[BEATS][0] > 0))
        return FAIL(cx, STATUS_SYSTEM, "the CPU finds no steady beats");
    enum status status = STATUS_OK;
    for (int figure = 0; figure < FIGURES; figure++) {
        int64_t count = problem->channels * expected.columns[figure];
        size_t bytes = (size_t)count * sizeof(double);
        double difference =
            memcmp(expected.values[figure], actual.values[figure], bytes) == 0 && figure == BEATS
                ? 0
                : relative_difference(expected.values[figure], actual.values[figure], count);
        printf("%8.1e", difference);
        if (!(difference <= MOST_DIFFERENCE))
            status = FAIL(cx, STATUS_GPU, "figure %d differs from the CPU's", figure);
        if (memcmp(in_twos.values[figure], actual.values[figure], bytes) != 0)
            status = FAIL(cx, STATUS_GPU, "figure %d depends on the groups", figure);
    }
    return status;
}

int main(int argc, char **argv) {
    return check_on_gpu(is_brief(argc, argv) ? BRIEF_PROBLEMS : sizeof problems / sizeof *problems,
                        check);
}
