/* What the programs that test cudaica.h share. They see nothing else of the library. */
#ifndef CUDAICA_TESTS_HOST_H
#define CUDAICA_TESTS_HOST_H

#include <cudaica.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(truth) expect(truth, #truth, __LINE__)

enum { CHANNELS = 19, SAMPLES = 6001 };

static _Atomic int failures;
static float by_sample[SAMPLES][CHANNELS];

static inline void expect(bool truth, const char *text, int line) {
    if (!truth) {
        printf("line %d: expected %s (last error: %s)\n", line, text, cudaica_error());
        failures++;
    }
}

/* Laplacian sources, each of which leaks into the next channel. */
static inline void make_samples(void) {
    unsigned short seed[3] = {1, 2, 3};
    for (int t = 0; t < SAMPLES; t++) {
        double before = 0;
        for (int i = 0; i < CHANNELS; i++) {
            double source = log((1 - erand48(seed)) / (1 - erand48(seed)));
            by_sample[t][i] = (float)(source + 0.5 * before + i);
            before = source;
        }
    }
}

static inline cudaica_data *usual_data(void) {
    return cudaica_data_new(by_sample, CUDAICA_FLOAT32, CHANNELS, SAMPLES, 1, CHANNELS);
}

static inline const char *tested_device(void) {
    const char *device = getenv("CUDAICA_TEST_DEVICE");
    return device && *device ? device : "cpu";
}

/* Five passes on the device under test. The settings are names and values, up to a null. */
static inline cudaica_options *options_with(const char *const *settings) {
    cudaica_options *options = cudaica_options_new();
    EXPECT(cudaica_options_set(options, "device", tested_device()) == CUDAICA_OK);
    EXPECT(cudaica_options_set_number(options, "maxsteps", 5) == CUDAICA_OK);
    for (; *settings; settings += 2)
        EXPECT(cudaica_options_set(options, settings[0], settings[1]) == CUDAICA_OK);
    return options;
}

#define OPTIONS(...) options_with((const char *const[]){__VA_ARGS__, NULL})

static inline bool same_array(const cudaica_result *one, const cudaica_result *other,
                              const char *name) {
    int64_t rows, columns, other_rows, other_columns;
    const double *a = cudaica_array(one, name, &rows, &columns);
    const double *b = cudaica_array(other, name, &other_rows, &other_columns);
    bool same = a && b && rows > 0 && rows == other_rows && columns == other_columns;
    for (int64_t k = 0; same && k < rows * columns; k++)
        same = a[k] == b[k];
    return same;
}

static inline bool same_result(const cudaica_result *one, const cudaica_result *other) {
    return same_array(one, other, "unmixing") && same_array(one, other, "mixing") &&
           same_array(one, other, "history.change") && same_array(one, other, "kurtosis");
}

#endif
