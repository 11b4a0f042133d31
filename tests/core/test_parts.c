/* A trainer on a draw against one on a copy of the drawn samples, and the choice of cards. */
#include "api/cards.h"
#include "api/device.h"
#include "api/options.h"
#include "base/linalg.h"
#include "core/stability/variation.h"
#include "solvers/solver.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(truth) expect(truth, #truth, __LINE__)
#define MUST(call) (expect((call) == STATUS_OK, cx.messages.failure, __LINE__), stop_if_failed())

enum { SAMPLES = 7001, MOST_CHANNELS = 6, MEGABYTE = 1 << 20 };

static struct context cx;
static int failures;

static void expect(bool truth, const char *text, int line) {
    if (!truth) {
        printf("line %d: %s\n", line, text);
        failures++;
    }
}

static void stop_if_failed(void) {
    if (failures)
        exit(1);
}

/* The transform is the identity and the mean is zero, so both datasets hold the same values. */
static double *train(const struct options *options, const struct data *data, const int64_t *drawn) {
    int64_t n = data->channels;
    struct device_choice choice;
    struct dataset *dataset;
    struct trained trained;
    struct training_outcome outcome;
    double *identity = context_doubles(&cx, n * n), *mean = context_doubles(&cx, n);
    struct training training = {&cx,
                                options,
                                &(struct hooks){0},
                                .start = identity,
                                .outcome = &outcome,
                                .trained = &trained};
    linalg_identity(identity, n);
    MUST(device_choose(&cx, options, data, false, &choice));
    MUST(device_open_dataset(&cx, &choice, options, data, &dataset));
    MUST(dataset->ops->load(dataset, data, mean));
    EXPECT(mean[0] == 0);
    MUST(dataset->ops->transform(dataset, identity, n));
    MUST(dataset->ops->open_trainer(dataset, &cx, options, &training.trainer));
    if (drawn)
        MUST(training.trainer->ops->resample(training.trainer, drawn));
    MUST(solver_of(options)->plan(&training));
    MUST(solver_of(options)->train(&training));
    training.trainer->ops->close(training.trainer);
    dataset->ops->close(dataset);
    return trained.weights;
}

/* Samples come in opposite pairs of whole sixteenths, and the last is zero: sums are exact. */
static void test_draw(const char *algorithm, const char *precision, int64_t n) {
    static double values[SAMPLES * MOST_CHANNELS], copy[SAMPLES * MOST_CHANNELS];
    static int64_t drawn[SAMPLES];
    struct run_identity run = {5, true, 1};
    memset(values, 0, sizeof values);
    for (int64_t t = 0; t + 1 < SAMPLES; t += 2) {
        run.number = t + 1;
        drawn[t] = variation_seed(run) % (SAMPLES / 2) * 2;
        drawn[t + 1] = drawn[t] + 1;
        double rotation[MOST_CHANNELS * MOST_CHANNELS];
        variation_rotation(run, n, rotation);
        for (int64_t i = 0; i < n; i++) {
            values[t * n + i] = round(64 * rotation[i] * fabs(rotation[n + i])) / 16;
            values[(t + 1) * n + i] = -values[t * n + i];
        }
    }
    drawn[SAMPLES - 1] = SAMPLES - 1;
    for (int64_t k = 0; k < SAMPLES * n; k++)
        copy[k] = values[drawn[k / n] * n + k % n];

    struct data data = {n, SAMPLES, sizeof(double), values, 1, .sample_stride = n}, copied = data;
    struct options options = options_or_defaults(NULL)->values;
    const char *device = getenv("CUDAICA_TEST_DEVICE");
    copied.values = copy;
    MUST(options_set(&cx, &options, "algorithm", algorithm));
    MUST(options_set(&cx, &options, "precision", precision));
    MUST(options_set(&cx, &options, "device", device && *device ? device : "cpu"));
    options.maxsteps = 12;
    options.numrej = 1;
    MUST(options_resolve(&cx, &options, &data));
    const double *expected = train(&options, &copied, NULL);
    size_t bytes = (size_t)(n * n) * sizeof(double);
    EXPECT(isfinite(expected[0]));
    EXPECT(memcmp(train(&options, &data, drawn), expected, bytes) == 0);
    EXPECT(memcmp(train(&options, &data, NULL), expected, bytes) != 0);
}

static void test_blocks_are_whole_and_equally_likely(void) {
    static int64_t drawn[SAMPLES];
    struct pieces pieces;
    int64_t counts[SAMPLES / 350] = {0}, draws = 200;
    MUST(variation_cut(&cx, &(struct data){.samples = SAMPLES - 1}, 350, &pieces));
    for (int64_t number = 1; number <= draws; number++) {
        variation_draw((struct run_identity){1, true, number}, pieces, drawn);
        for (int64_t t = 0; t < SAMPLES - 1; t++) {
            EXPECT(drawn[t] == drawn[t - t % 350] + t % 350 && drawn[t] % 350 == t % 350);
            counts[drawn[t] / 350] += t % 350 == 0;
        }
    }
    for (int64_t piece = 0; piece < pieces.count; piece++)
        EXPECT(fabs((double)(counts[piece] - draws)) < 4 * sqrt((double)draws));
}

static void test_cards(void) {
    const struct gpu_card first = {"H100", .free_bytes = 100, .state = CARD_USABLE};
    struct gpu_card other = first;
    EXPECT(!cards_objection(&first, &other, 100));
    EXPECT(cards_objection(&first, &other, 101));
    other = (struct gpu_card){"A100", .free_bytes = 100, .state = CARD_USABLE};
    EXPECT(cards_objection(&first, &other, 1));
    other = (struct gpu_card){"H100", .free_bytes = 100, .state = CARD_BUSY, .error = "busy"};
    EXPECT(cards_objection(&first, &other, 1));

    const int64_t megabyte = MEGABYTE;
    const struct footprint footprint = {192 * megabyte, 320 * megabyte, 192 * megabyte};
    /* With CUDA's own 128 MB, five would make it twice. */
    EXPECT(cards_trainers_per_card(footprint, INT64_MAX) == 4);
    EXPECT(cards_trainers_per_card(footprint, 400 * megabyte) == 2);
    EXPECT(cards_trainers_per_card(footprint, -1) == 1);
}

int main(void) {
    MUST(linalg_enter(&cx));
    for (int64_t k = 0; solver_at(k); k++) {
        test_draw(solver_at(k)->name, "double", MOST_CHANNELS);
        test_draw(solver_at(k)->name, "mixed", MOST_CHANNELS - 1);
    }
    test_blocks_are_whole_and_equally_likely();
    test_cards();
    linalg_leave();
    context_release(&cx);
    return failures != 0;
}
