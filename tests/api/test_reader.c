/* Samples that the library pulls in pieces. */
#include "host.h"

struct source {
    _Atomic int64_t given; /* samples, counting repeats */
    int64_t unreadable;    /* one that fails; -1 for none */
};

static cudaica_status read_samples(void *user, int64_t first, int64_t count, void *values) {
    struct source *source = user;
    EXPECT(first >= 0 && count > 0 && first + count <= SAMPLES);
    if (source->unreadable >= first && source->unreadable < first + count)
        return CUDAICA_ERROR_OUTPUT;
    memcpy(values, by_sample[first], (size_t)count * sizeof *by_sample);
    source->given += count;
    return CUDAICA_OK;
}

static cudaica_data *described(cudaica_data *data) {
    EXPECT(cudaica_data_describe(data, "sample_rate", (double[]){100}, 1) == CUDAICA_OK);
    EXPECT(cudaica_data_describe(data, "marked", (double[]){50, 90}, 2) == CUDAICA_OK);
    return data;
}

static cudaica_data *pulled_data(struct source *source) {
    cudaica_data *data = cudaica_data_new(NULL, CUDAICA_FLOAT32, CHANNELS, SAMPLES, 0, 0);
    cudaica_data_set_reader(data, read_samples, source);
    return described(data);
}

/* Returns the samples that were read. */
static int64_t fit_as_the_array(cudaica_options *options) {
    struct source source = {.unreadable = -1};
    cudaica_data *array = described(usual_data()), *pulled = pulled_data(&source);
    cudaica_result *expected, *actual;
    EXPECT(cudaica_fit(array, options, &expected) == CUDAICA_OK);
    EXPECT(cudaica_fit(pulled, options, &actual) == CUDAICA_OK);
    EXPECT(same_result(expected, actual) && same_array(expected, actual, "means"));
    cudaica_result_free(expected);
    cudaica_result_free(actual);
    cudaica_data_free(array);
    cudaica_data_free(pulled);
    cudaica_options_free(options);
    return source.given;
}

static void each_sample_is_read_once(void) {
    EXPECT(fit_as_the_array(OPTIONS("reject", "off")) == SAMPLES);
    EXPECT(fit_as_the_array(OPTIONS("highpass", "1", "exclude", "10-20")) == SAMPLES - 1000);
    float sound[CHANNELS];
    memcpy(sound, by_sample[3000], sizeof sound);
    by_sample[3000][4] = NAN;
    EXPECT(fit_as_the_array(OPTIONS("highpass", "1", "reject", "auto")) == SAMPLES - 40);
    EXPECT(fit_as_the_array(OPTIONS("highpass", "1", "reject", "auto", "decimate", "3")) > SAMPLES);
    memcpy(by_sample[3000], sound, sizeof sound);
}

static void a_failure_ends_the_call(cudaica_options *options) {
    struct source source = {.unreadable = 4001};
    cudaica_data *data = pulled_data(&source);
    cudaica_result *result;
    EXPECT(cudaica_fit(data, options, &result) == CUDAICA_ERROR_OUTPUT && !result);
    EXPECT(strstr(cudaica_error(), "could not be read"));
    cudaica_data_free(data);
    cudaica_options_free(options);
}

/* The dataset has sphered its samples in place, so the channels' entropies need them again. */
static void quality_may_be_asked_for_late(void) {
    struct source source = {.unreadable = -1};
    cudaica_data *data = pulled_data(&source);
    cudaica_options *with = OPTIONS("highpass", "1");
    cudaica_options *without = OPTIONS("highpass", "1", "quality", "off");
    cudaica_dataset *dataset;
    cudaica_result *early, *late;
    double activations[CHANNELS];
    EXPECT(cudaica_fit(data, with, &early) == CUDAICA_OK);
    EXPECT(cudaica_dataset_open(data, without, &dataset) == CUDAICA_OK);
    EXPECT(cudaica_train(dataset, with, &late) == CUDAICA_OK);
    EXPECT(fabs(cudaica_number(early, "mir") - cudaica_number(late, "mir")) < 1e-4);
    EXPECT(cudaica_activations(dataset, late, 7, 1, activations) == CUDAICA_OK);
    source.unreadable = 7;
    EXPECT(cudaica_activations(dataset, late, 7, 1, activations) == CUDAICA_ERROR_OUTPUT);
    cudaica_result_free(early);
    cudaica_result_free(late);
    cudaica_dataset_close(dataset);
    cudaica_options_free(with);
    cudaica_options_free(without);
    cudaica_data_free(data);
}

int main(void) {
    make_samples();
    each_sample_is_read_once();
    a_failure_ends_the_call(OPTIONS("reject", "off"));
    a_failure_ends_the_call(OPTIONS("highpass", "1", "decimate", "2"));
    quality_may_be_asked_for_late();
    return failures > 0;
}
