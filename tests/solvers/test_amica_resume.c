/* Through the library: AMICA gives the same bytes on any number of threads, and when it is resumed
 * after any pass, in whichever stage or round of rejection that falls. */
#include "api/mixture.h"
#include "cudaica.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHANNELS = 4, SAMPLES = 3000, MOST_PASSES = 200, MOST_PARTS = 10 };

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

static bool are_the_same(const cudaica_result *one, const cudaica_result *other) {
    static const char *const names[] = {"weights", "densities.mu", "sample_log_likelihoods",
                                        "history.log_likelihood", "history.gain"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        int64_t rows, other_rows, columns;
        const double *expected = cudaica_array(one, names[i], &rows, &columns);
        const double *actual = cudaica_array(other, names[i], &other_rows, NULL);
        if (!expected || !actual || rows != other_rows ||
            memcmp(expected, actual, (size_t)(rows * columns) * sizeof *actual) != 0)
            return false;
    }
    return true;
}

static int count_differences(const cudaica_dataset *dataset, cudaica_options *options,
                             struct saved *saved) {
    cudaica_result *whole, *resumed;
    cudaica_on_state(options, restore, save, saved);
    if (cudaica_train(dataset, options, &whole) != CUDAICA_OK)
        return 1;
    int passes = (int)cudaica_number(whole, "passes");
    int failures =
        cudaica_number(whole, "converged") != 1 || !(cudaica_number(whole, "unlikely_samples") > 0);
    for (int pass = 1; pass <= passes; pass++) {
        saved->resumed = pass;
        failures += cudaica_options_set_number(options, "threads", 1 + pass % 3) != CUDAICA_OK;
        if (cudaica_train(dataset, options, &resumed) != CUDAICA_OK ||
            !are_the_same(whole, resumed)) {
            printf("the result differs when resumed after pass %d\n", pass);
            failures++;
        }
        cudaica_result_free(resumed);
    }
    printf("resumed after each of %d passes\n", passes);
    cudaica_result_free(whole);
    return failures;
}

int main(void) {
    struct context cx = {0};
    struct mixture mixture;
    const char *device = getenv("CUDAICA_TEST_DEVICE");
    if (mixture_make(&cx, CHANNELS, SAMPLES, &mixture) != STATUS_OK)
        return 1;
    struct saved saved = {.cx = &cx};
    cudaica_data *data =
        cudaica_data_new(mixture.data.values, CUDAICA_FLOAT32, CHANNELS, SAMPLES, 1, CHANNELS);
    cudaica_options *options = cudaica_options_new();
    cudaica_dataset *dataset = NULL;
    bool failed = cudaica_options_set(options, "algorithm", "amica") ||
                  cudaica_options_set(options, "device", device && *device ? device : "cpu") ||
                  cudaica_options_set_number(options, "numrej", 2) ||
                  cudaica_options_set_number(options, "rejsig", 2.5) ||
                  cudaica_options_set_number(options, "maxsteps", MOST_PASSES) ||
                  cudaica_dataset_open(data, options, &dataset) ||
                  count_differences(dataset, options, &saved);
    if (failed)
        printf("failed; the library's last error: %s\n", cudaica_error());
    cudaica_dataset_close(dataset);
    cudaica_options_free(options);
    cudaica_data_free(data);
    context_release(&cx);
    return failed;
}
