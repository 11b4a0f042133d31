/* Through the library: AMICA and Picard give the same bytes on any number of threads, and when they
 * are resumed, in whichever stage, round of rejection or kind of sums that falls. */
#include "api/mixture.h"
#include "cudaica.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PASSES = 200, MOST_PARTS = 10, LAST_PASSES = 7 };

static const struct trial {
    int64_t channels, samples;
    int stride; /* it is resumed after every such pass, and after each of the last */
    bool needs_gpu;
    const char *settings[7]; /* names and values */
    const char *compared[6];
    const char *counted; /* a result that must be above 0 */
} trials[] = {
    {4,
     3000,
     1,
     false,
     {"algorithm", "amica", "numrej", "2", "rejsig", "2.5"},
     {"weights", "densities.mu", "sample_log_likelihoods", "history.log_likelihood",
      "history.gain"},
     "unlikely_samples"},
    /* These are long enough for rough sums, and end in a few exact passes. */
    {16,
     131072,
     9,
     false,
     {"algorithm", "picard", "logisticfirst", "on", "tolerance", "1e-10"},
     {"weights", "history.gradient"},
     "passes"},
    {260,
     100000,
     40,
     true,
     {"algorithm", "picard", "logisticfirst", "off", "tolerance", "1e-8"},
     {"weights", "history.gradient"},
     "passes"},
};

struct saved {
    struct context *cx;
    int64_t resumed; /* the pass to restore; 0 for none */
    struct part {
        void *bytes;
        size_t size;
    } parts[MOST_PASSES + 1][MOST_PARTS];
};

static cudaica_status save(void *user, cudaica_state *state) {
    struct saved *saved = user;
    struct part *part = saved->parts[cudaica_state_passes(state)];
    const void *bytes;
    for (int k = 0; !saved->resumed && cudaica_state_part(state, k, &bytes, &part[k].size); k++)
        part[k].bytes = arena_copy(&saved->cx->arena, bytes, (int64_t)part[k].size, 1);
    return CUDAICA_OK;
}

static cudaica_status restore(void *user, cudaica_state *state) {
    const struct saved *saved = user;
    const struct part *part = saved->parts[saved->resumed];
    cudaica_status status = CUDAICA_OK;
    for (int k = 0; part[k].bytes && status == CUDAICA_OK; k++)
        status = cudaica_state_set_part(state, k, part[k].bytes, part[k].size);
    return status;
}

static bool are_the_same(const char *const *names, const cudaica_result *one,
                         const cudaica_result *other) {
    for (size_t i = 0; names[i]; i++) {
        int64_t rows, other_rows, columns;
        const double *expected = cudaica_array(one, names[i], &rows, &columns);
        const double *actual = cudaica_array(other, names[i], &other_rows, NULL);
        if (!expected || !actual || rows != other_rows ||
            memcmp(expected, actual, (size_t)(rows * columns) * sizeof *actual) != 0)
            return false;
    }
    return true;
}

static int count_differences(const struct trial *trial, const cudaica_dataset *dataset,
                             cudaica_options *options, struct saved *saved) {
    cudaica_result *whole, *resumed;
    cudaica_on_state(options, restore, save, saved);
    if (cudaica_train(dataset, options, &whole) != CUDAICA_OK)
        return 1;
    int passes = (int)cudaica_number(whole, "passes");
    int failures =
        cudaica_number(whole, "converged") != 1 || !(cudaica_number(whole, trial->counted) > 0);
    for (int pass = 1; pass <= passes; pass++) {
        if (pass % trial->stride != 0 && pass <= passes - LAST_PASSES)
            continue;
        saved->resumed = pass;
        failures += cudaica_options_set_number(options, "threads", 1 + pass % 3) != CUDAICA_OK;
        if (cudaica_train(dataset, options, &resumed) != CUDAICA_OK ||
            !are_the_same(trial->compared, whole, resumed)) {
            printf("the result differs when resumed after pass %d\n", pass);
            failures++;
        }
        cudaica_result_free(resumed);
    }
    printf("%s took %d passes\n", trial->settings[1], passes);
    cudaica_result_free(whole);
    return failures;
}

static bool fails(const struct trial *trial, const char *device) {
    struct context cx = {0};
    struct mixture mixture;
    if (mixture_make(&cx, trial->channels, trial->samples, &mixture) != STATUS_OK)
        return true;
    struct saved saved = {.cx = &cx};
    cudaica_data *data = cudaica_data_new(mixture.data.values, CUDAICA_FLOAT32, trial->channels,
                                          trial->samples, 1, trial->channels);
    cudaica_options *options = cudaica_options_new();
    cudaica_dataset *dataset = NULL;
    bool failed = cudaica_options_set(options, "device", device) ||
                  cudaica_options_set(options, "precision", "double") ||
                  cudaica_options_set_number(options, "maxsteps", MOST_PASSES);
    for (const char *const *setting = trial->settings; *setting; setting += 2)
        failed = failed || cudaica_options_set(options, setting[0], setting[1]);
    failed = failed || cudaica_dataset_open(data, options, &dataset) ||
             count_differences(trial, dataset, options, &saved);
    if (failed)
        printf("failed; the library's last error: %s\n", cudaica_error());
    cudaica_dataset_close(dataset);
    cudaica_options_free(options);
    cudaica_data_free(data);
    context_release(&cx);
    return failed;
}

int main(void) {
    const char *device = getenv("CUDAICA_TEST_DEVICE");
    bool on_cpu = !device || !*device || strcmp(device, "cpu") == 0;
    int failures = 0;
    setenv("CUDAICA_DOUBLE_SLOWDOWN", "64",
           1); /* such a GPU takes rough sums as early as the CPU */
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        if (!(on_cpu && trials[i].needs_gpu))
            failures += fails(&trials[i], on_cpu ? "cpu" : device);
    return failures > 0;
}
