/* A GPU engine, TESTED_ENGINE, against the CPU: three passes agree to 1e-9, and a rerun gives the
 * same bytes, streamed from the host too. Picard, which has no engines, goes with the graph engine.
 * `--brief` runs the few small cases that suit compute-sanitizer, and `K N` every N-th case from
 * the K-th on. Where the fused engine runs only in float, every case is in mixed precision. */
#include "api/mixture.h"
#include "base/linalg.h"
#include "core/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77, FOLDED_LIMIT = 64, FUSED_LIMIT = 384 };

static const char MULTIPROCESSOR_CAP[] = "CUDAICA_MOST_MULTIPROCESSORS";
static const int64_t tested = TESTED_ENGINE;
static bool runs_in_double = true;

static const struct trial {
    int channels, samples;
    const char *settings;
    bool is_brief;
} trials[] = {
    /* Rules and options */
    {19, 7001, "extended 1", false},
    {19, 7001, "extended 3", false},
    {19, 7001, "extended 1000", false},
    {19, 7001, "extended -5", false},
    {19, 7001, "extended -40", false},
    {19, 7001, "extended 0", false},
    {19, 7001, "extended 0\nbias off\nmomentum 0.3", false},
    {19, 7001, "bias off", false},
    {19, 7001, "momentum 0.5", false},
    {19, 7001, "sphering off\nlrate 2e-5", false},
    {19, 7001, "sphering none\nlrate 2e-6", false},
    {19, 7001, "posact on\nseed 9007199254740991", false},
    {19, 7001, "annealdeg 0\nannealstep 0.5\nmaxsteps 5", false},
    {40, 7001, "pca 17", false},
    {40, 7001, "pca 40", false},
    {5, 3000, "pca 1", false},
    /* Every size of the fused kernel, and either side of its edges */
    {2, 301, "blocksize 37", true},
    {3, 5000, "", false},
    {16, 6000, "", false},
    {17, 6001, "", false},
    {31, 400, "blocksize 101\nmomentum 0.1", true},
    {32, 9000, "blocksize 100", false},
    {33, 9000, "momentum 0.2", false},
    {48, 5000, "extended 2", false},
    {63, 9000, "blocksize 241", false},
    {64, 300, "blocksize 150", true},
    {65, 200, "blocksize 61", true},
    {80, 9000, "blocksize 61", false},
    {96, 5000, "extended 0", false},
    {111, 7000, "blocksize 333", false},
    {127, 1000, "blocksize 499", true},
    {128, 9000, "blocksize 408", false},
    {128, 9000, "blocksize 512\nmomentum 0.3", false},
    {128, 9000, "blocksize 513", false},
    {72, 600, "blocksize 3\nextended 7\nlrate 2e-5", false},
    {100, 300, "blocksize 130\nextended -9\nbias off\nmomentum 0.1", true},
    {120, 7000, "precision mixed\npca 105", false},
    {129, 7000, "blocksize 211", false},
    {130, 300, "blocksize 99\nmomentum 0.1", true},
    {160, 5000, "extended 0\nmomentum 0.3", false},
    {200, 7001, "extended 3\npca 177\nbias off", false},
    {225, 4000, "extended -9\nblocksize 5\nlrate 2e-5\nmaxsteps 1", false},
    {256, 30000, "blocksize 577", false},
    {257, 6000, "blocksize 2999\nlrate 1e-5", false},
    {306, 3000, "blocksize 301", false},
    {384, 2000, "blocksize 400\nlrate 2e-5", false},
    {1100, 1700, "blocksize 801\nlrate 2e-5", false},
    /* Blocks from the least to the whole recording, and passes of several segments */
    {7, 20000, "blocksize 2", false},
    {64, 3000, "blocksize 3", false},
    {64, 20000, "blocksize 1999\nlrate 2e-5", false},
    {128, 9000, "blocksize 9000\nlrate 1e-5", false},
    {32, 400000, "blocksize 400000\nlrate 1e-6\nextended 0", false},
    {64, 200000, "extended 2", false},
    /* Each shape of the kernel for long blocks, with each rule and option in both its forms */
    {50, 2700, "blocksize 1259\nlrate 2e-5", true},
    {33, 9000, "blocksize 1025\nlrate 2e-5\nextended 0\nmomentum 0.2", false},
    {64, 9000, "blocksize 1280\nlrate 2e-5\nextended 3\nbias off", false},
    {63, 9000, "blocksize 2560\nlrate 1e-5\nextended -7", false},
    {65, 1300, "blocksize 513\nlrate 2e-5\nextended 0\nbias off", true},
    {128, 2300, "blocksize 1095\nlrate 2e-5", true},
    {72, 9000, "blocksize 1301\nlrate 2e-5\nmomentum 0.2", false},
    {256, 9000, "blocksize 1095\nlrate 2e-5", false},
    {233, 2400, "blocksize 1152\nlrate 2e-5\nextended 2\nmomentum 0.1", true},
    /* Floats, which that kernel cannot take */
    {62, 2300, "precision mixed\nblocksize 1100\nlrate 2e-5", false},
    {102, 1500, "precision mixed\nblocksize 600\nlrate 2e-5", true},
    /* Long blocks in the wide kernel, with the sum over the samples split in up to eight parts */
    {100, 9000, "blocksize 1601\nlrate 2e-5", false},
    {185, 9000, "blocksize 1103\nlrate 2e-5\nextended 2", false},
    {256, 9000, "blocksize 1201\nlrate 2e-5", false},
    {141, 2900, "blocksize 1403\nlrate 2e-5", true},
    {201, 2100, "precision mixed\nblocksize 1001\nlrate 2e-5", true},
    {20, 2700, "blocksize 1259\nlrate 2e-5", true},
    {120, 4100, "precision mixed\nblocksize 2001\nlrate 2e-5 # desktop", true},
    /* Streamed, many short launches run beside slow gathers, which is what brings out races */
    {128, 100000, "extended -1\nblocksize 408\nlrate 1e-5\nmaxsteps 6", false},
    {64, 100000, "extended -1\nblocksize 1000\nlrate 1e-5\nmaxsteps 6", false},
    {64, 100000, "extended 5\nblocksize 1100\nlrate 1e-5\nmaxsteps 6", false},
    {112, 100000, "extended 5\nblocksize 700\nlrate 1e-5\nmaxsteps 6", false},
    {144, 60000, "extended 2\nblocksize 300\nlrate 1e-5", false},
    /* Mixed precision; "desktop" takes the paths of a card that is slow in double */
    {19, 401, "precision mixed\nblocksize 99", true},
    {19, 401, "precision mixed\nblocksize 99 # desktop", true},
    {225, 500, "precision mixed\nblocksize 201\nmomentum 0.1 # desktop", true},
    {19, 7001, "# desktop", false},
    {19, 7001, "precision mixed\nextended 0\nmomentum 0.3 # desktop", false},
    {65, 30000, "precision mixed\nextended 3\npca 50 # desktop", false},
    {129, 7000, "precision mixed # desktop", false},
    {306, 3000, "precision mixed\nblocksize 601 # desktop", false},
    /* Picard. Unsphered samples keep the larger ones from rough sums, which test_rough_sums.py has.
     */
    {19, 7001, "algorithm picard", true},
    {19, 7001, "algorithm picard\nextended 0", false},
    {19, 7001, "algorithm picard\nextended -5\nsphering off", false},
    {2, 301, "algorithm picard", false},
    {65, 50001, "algorithm picard\nsphering off\npca 63", false},
    {306, 9000, "algorithm picard\nsphering off\nextended 0", false},
    {390, 2001, "algorithm picard", false},
    {64, 120001, "algorithm picard\nsphering off\npca 41", false},
    {130, 1001, "algorithm picard", true},
    {65, 50001, "algorithm picard\nsphering off\npca 63 # desktop", false},
    {34, 7001, "algorithm picard\nprecision mixed", true},
    {33, 7001, "algorithm picard\nprecision mixed", false},
    {2, 301, "algorithm picard\nprecision mixed", true},
    {19, 7001, "algorithm picard\nprecision mixed\nextended -5\nsphering off", false},
    {64, 120001, "algorithm picard\nprecision mixed\npca 41", false},
    {130, 20003, "algorithm picard\nprecision mixed", false},
    {306, 9000, "algorithm picard\nprecision mixed\nextended 0", false},
    {33, 70001, "algorithm picard\nprecision mixed # desktop", true},
};

static bool is_picard(const struct trial *trial) {
    return strstr(trial->settings, "picard") != NULL;
}

static double tolerance(const struct trial *trial) {
    return strstr(trial->settings, "mixed") ? 1e-4 : 1e-9;
}

static enum status suit_card(struct context *cx, struct trial *trial) {
    trial->settings = context_format(cx, "%s%s", trial->settings,
                                     runs_in_double ? "" : "\nprecision mixed # desktop");
    if (!trial->settings)
        return FAIL_MEMORY(cx);
    setenv("CUDAICA_DOUBLE_SLOWDOWN", strstr(trial->settings, "desktop") ? "64" : "", 1);
    return STATUS_OK;
}

static enum status run_with(struct context *cx, const struct trial *trial,
                            const struct mixture *mixture, const char *more, int64_t device,
                            struct decomposition *result) {
    const char *settings =
        context_format(cx, "lrate 1e-4\nmaxsteps 3\n%s\n%s", trial->settings, more);
    if (!settings)
        return FAIL_MEMORY(cx);
    return mixture_decompose(cx, mixture, settings, device,
                             device == CUDAICA_DEVICE_CPU ? ENGINE_AUTO : tested, result);
}

static void listen_for_streaming(void *heard, enum message_kind kind, const char *text) {
    (void)kind;
    *(bool *)heard |= strstr(text, "streamed from the host") != NULL;
}

static enum status check_streamed(struct context *cx, const struct trial *trial,
                                  const struct mixture *mixture, const struct decomposition *held) {
    struct decomposition streamed;
    bool heard = false;
    const char *limit = context_format(cx, "maxmemory %d", 2 * trial->channels * trial->samples);
    cx->messages.listener = (struct listener){listen_for_streaming, &heard};
    enum status status =
        limit ? run_with(cx, trial, mixture, limit, 0, &streamed) : FAIL_MEMORY(cx);
    cx->messages.listener = (struct listener){0};
    TRY(status);
    if (!heard || decomposition_difference(held, &streamed) != 0)
        return FAIL(cx, STATUS_GPU, "it did not stream, or streaming differs");
    /* Streaming needs buffers of its own, which outweigh a short recording or few blocks. */
    bool is_long = trial->samples >= 100000 && !strstr(trial->settings, "blocksize 400000");
    if (is_long && streamed.device_bytes >= held->device_bytes)
        return FAIL(cx, STATUS_GPU, "streaming saves no memory");
    return STATUS_OK;
}

static enum status run_on_part(struct context *cx, const struct trial *trial,
                               const struct mixture *mixture, int multiprocessors,
                               struct decomposition *result) {
    char count[16];
    (void)snprintf(count, sizeof count, "%d", multiprocessors);
    setenv(MULTIPROCESSOR_CAP, count, 1);
    enum status status = run_with(cx, trial, mixture, "", 0, result);
    unsetenv(MULTIPROCESSOR_CAP);
    return status;
}

/* With a multiprocessor for each 8 components the kernel folds, as it does among other runs. With
 * four it does not, and there are too few for the kernel for long blocks. */
static enum status check_folded(struct context *cx, const struct trial *trial,
                                const struct mixture *mixture,
                                const struct decomposition *expected) {
    if (getenv(MULTIPROCESSOR_CAP))
        return STATUS_OK;
    struct decomposition folded, unfolded;
    int groups = (trial->channels + 15) / 16 * 2;
    TRY(run_on_part(cx, trial, mixture, groups, &folded));
    TRY(run_on_part(cx, trial, mixture, 4 * groups, &unfolded));
    if (!(decomposition_difference(expected, &folded) <= tolerance(trial)))
        return FAIL(cx, STATUS_GPU, "folded, it differs from the CPU");
    return decomposition_difference(&unfolded, &folded) == 0
               ? STATUS_OK
               : FAIL(cx, STATUS_GPU, "folding differs");
}

static enum status run_trial(struct context *cx, struct trial *trial, double *difference) {
    struct mixture mixture;
    struct decomposition expected, actual, again;
    TRY(suit_card(cx, trial));
    TRY(mixture_make(cx, trial->channels, trial->samples, &mixture));
    TRY(run_with(cx, trial, &mixture, "precision double", CUDAICA_DEVICE_CPU, &expected));
    TRY(run_with(cx, trial, &mixture, "", 0, &actual));
    TRY(run_with(cx, trial, &mixture, "", 0, &again));
    *difference = decomposition_difference(&expected, &actual);
    const char *engine = tested == ENGINE_FUSED ? "fused" : "graph";
    if (strcmp(actual.engine, is_picard(trial) ? "cublas" : engine) != 0)
        return FAIL(cx, STATUS_GPU, "the %s engine ran", actual.engine);
    if (!(*difference <= tolerance(trial)))
        return FAIL(cx, STATUS_GPU, "differs from the CPU");
    if (decomposition_difference(&actual, &again) != 0)
        return FAIL(cx, STATUS_GPU, "a rerun differs");
    TRY(check_streamed(cx, trial, &mixture, &actual));
    return tested == ENGINE_FUSED && trial->channels <= FOLDED_LIMIT
               ? check_folded(cx, trial, &mixture, &expected)
               : STATUS_OK;
}

/* On the brink of blowing up, rounding decides the path, so only the outcome can be checked. */
static const struct trial blow_ups[] = {
    {5, 5000, "lrate 0.1\nmomentum 0.2\nannealstep 0.8", false},
    {70, 20000, "lrate 0.005\nmomentum 0.2\nannealstep 0.97\nmaxsteps 60", false},
    {100, 60000, "blocksize 600\nlrate 0.002\nannealstep 0.97\nmaxsteps 60", false},
    {130, 30000, "lrate 0.003\nmomentum 0.2\nannealstep 0.97\nmaxsteps 60", false},
};

static enum status recover_from_blow_ups(struct context *cx, struct trial *trial) {
    struct mixture mixture;
    struct decomposition result;
    double distance;
    TRY(suit_card(cx, trial));
    TRY(mixture_make(cx, trial->channels, trial->samples, &mixture));
    TRY(mixture_decompose(cx, &mixture, trial->settings, 0, tested, &result));
    TRY(mixture_distance(cx, &mixture, &result, &distance));
    if (result.training.restarts == 0 || !(distance < 0.05))
        return FAIL(cx, STATUS_GPU, "%d restarts, distance %g", (int)result.training.restarts,
                    distance);
    return STATUS_OK;
}

/* A GPU that is there but does not work is a failure, which the trials will report. */
static const char *reason_to_skip(struct context *cx) {
    struct gpu_facts facts;
    int card;
    bool runs_fused;
    if (gpu_find_facts(cx, 0, &facts) != STATUS_OK ||
        gpu_choose_card(cx, &facts, CUDAICA_DEVICE_AUTO, 0, &card) != STATUS_OK)
        return NULL;
    if (card == CUDAICA_DEVICE_CPU)
        return cx->messages.failure;
    if (tested == ENGINE_FUSED && gpu_runs_fused(cx, 0, false, &runs_in_double) == STATUS_OK &&
        gpu_runs_fused(cx, 0, true, &runs_fused) == STATUS_OK && !runs_fused)
        return "this build or GPU has no fused engine";
    return NULL;
}

int main(int argc, char **argv) {
    bool brief = argc > 1 && strcmp(argv[1], "--brief") == 0;
    size_t first = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
    size_t stride = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    struct context cx = {0};
    const char *reason = reason_to_skip(&cx);
    context_release(&cx);
    if (reason) {
        printf("skipped: %s\n", reason);
        return SKIPPED;
    }
    if (linalg_enter(&cx) != STATUS_OK)
        return 1;
    int failures = 0;
    for (size_t i = first; i < sizeof trials / sizeof *trials; i += stride) {
        struct trial suited = trials[i], *trial = &suited;
        if ((brief && !trial->is_brief) ||
            (tested == ENGINE_FUSED && (trial->channels > FUSED_LIMIT || is_picard(trial))))
            continue;
        double difference = -1;
        bool failed = run_trial(&cx, trial, &difference) != STATUS_OK;
        printf("trial %zu, %d x %d: %.1e%s%s\n", i, trial->channels, trial->samples, difference,
               failed ? " FAILED: " : "", failed ? cx.messages.failure : "");
        fflush(stdout);
        failures += failed;
        context_release(&cx);
    }
    for (size_t i = first; i < sizeof blow_ups / sizeof *blow_ups && !brief; i += stride) {
        struct trial suited = blow_ups[i];
        if (recover_from_blow_ups(&cx, &suited) != STATUS_OK) {
            printf("restarts with %d channels FAILED: %s\n", blow_ups[i].channels,
                   cx.messages.failure);
            failures++;
        }
        context_release(&cx);
    }
    return failures > 0;
}
