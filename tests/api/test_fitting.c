/* What goes into the library and what comes out. */
#include "host.h"

#include <pthread.h>

static void any_layout_gives_the_same_bytes(const char *precision) {
    static float by_channel[CHANNELS][SAMPLES], spaced[SAMPLES][CHANNELS][3];
    static double wide[SAMPLES][CHANNELS], backwards[CHANNELS][SAMPLES];
    for (int t = 0; t < SAMPLES; t++)
        for (int i = 0; i < CHANNELS; i++)
            wide[t][i] = backwards[i][SAMPLES - 1 - t] = by_channel[i][t] = spaced[t][i][1] =
                by_sample[t][i];
    cudaica_data *layouts[] = {
        usual_data(),
        cudaica_data_new(by_channel, CUDAICA_FLOAT32, CHANNELS, SAMPLES, SAMPLES, 1),
        cudaica_data_new(&spaced[0][0][1], CUDAICA_FLOAT32, CHANNELS, SAMPLES, 3, 3L * CHANNELS),
        cudaica_data_new(wide, CUDAICA_FLOAT64, CHANNELS, SAMPLES, 1, CHANNELS),
        cudaica_data_new(&backwards[0][SAMPLES - 1], CUDAICA_FLOAT64, CHANNELS, SAMPLES, SAMPLES,
                         -1),
    };
    cudaica_options *options = OPTIONS("precision", precision);
    cudaica_result *first, *result;
    EXPECT(cudaica_fit(layouts[0], options, &first) == CUDAICA_OK);
    for (int k = 0; k < 5; k++) {
        EXPECT(cudaica_fit(layouts[k], options, &result) == CUDAICA_OK);
        EXPECT(same_result(first, result));
        cudaica_result_free(result);
        cudaica_data_free(layouts[k]);
    }
    cudaica_result_free(first);
    cudaica_options_free(options);
}

static void results_fit_together(void) {
    enum { KEPT = 12, FIRST = 250, COUNT = 20 };
    cudaica_data *data = usual_data();
    cudaica_options *options = OPTIONS("pca", "12", "posact", "on", "seed", "random");
    cudaica_dataset *dataset;
    cudaica_result *result;
    double activations[COUNT][KEPT];
    int64_t rows, columns;
    EXPECT(cudaica_dataset_open(data, options, &dataset) == CUDAICA_OK);
    cudaica_data_free(data);
    EXPECT(cudaica_dataset_components(dataset) == KEPT);
    EXPECT(cudaica_train(dataset, options, &result) == CUDAICA_OK);
    EXPECT(cudaica_activations(dataset, result, FIRST, COUNT, activations[0]) == CUDAICA_OK);
    EXPECT(cudaica_activations(dataset, result, SAMPLES, 1, activations[0]) == CUDAICA_ERROR_DATA);
    cudaica_dataset_close(dataset);

    const double *unmixing = cudaica_array(result, "unmixing", &rows, &columns);
    const double *mixing = cudaica_array(result, "mixing", NULL, NULL);
    const double *means = cudaica_array(result, "means", NULL, NULL);
    EXPECT(rows == KEPT && columns == CHANNELS && fabs(means[7] - 7) < 0.1);
    for (int k = 0; k < KEPT; k++) {
        double activation = 0, one = 0;
        for (int i = 0; i < CHANNELS; i++) {
            activation += unmixing[k * CHANNELS + i] * (by_sample[FIRST + 9][i] - means[i]);
            one += unmixing[k * CHANNELS + i] * mixing[i * KEPT + k];
        }
        EXPECT(fabs(activation - activations[9][k]) < 1e-11 && fabs(one - 1) < 1e-12);
    }
    cudaica_message kind;
    EXPECT(strstr(cudaica_warning(result, 0, &kind), "maxsteps") && kind == CUDAICA_WARNING);
    EXPECT(!cudaica_warning(result, 1, NULL) &&
           strcmp(cudaica_text(result, "verdict"), "poor") == 0);
    EXPECT(cudaica_number(result, "rank") == CHANNELS && cudaica_number(result, "separation") > 0);
    EXPECT(cudaica_number(result, "options.blocksize") == 44 &&
           cudaica_number(result, "options.seed") > 0);
    EXPECT(strcmp(cudaica_options_get(options, "seed"), "random") == 0);
    EXPECT(isnan(cudaica_number(result, "later")) && !cudaica_array(result, "later", NULL, NULL));
    cudaica_result_free(result);
    cudaica_options_free(options);
}

static bool refused(cudaica_data *data, cudaica_options *options, cudaica_status status,
                    const char *phrase) {
    cudaica_result *result;
    bool right =
        cudaica_fit(data, options, &result) == status && !result && strstr(cudaica_error(), phrase);
    cudaica_data_free(data);
    cudaica_options_free(options);
    return right;
}

static void mistakes_are_named(void) {
    cudaica_options *options = OPTIONS("pca", "auto");
    EXPECT(cudaica_options_set(options, "colour", "red") == CUDAICA_ERROR_OPTION);
    EXPECT(cudaica_options_set_number(options, "lrate", 2) == CUDAICA_ERROR_OPTION);
    EXPECT(strstr(cudaica_error(), "lrate must be") &&
           cudaica_options_set_number(options, "stop", NAN));
    EXPECT(cudaica_options_set_start(options, (double[]){1, 0, 0, 1}, 2, 2) == CUDAICA_OK);
    EXPECT(refused(usual_data(), options, CUDAICA_ERROR_DATA, "are 2 x 2"));
    EXPECT(refused(usual_data(), OPTIONS("pca", "20"), CUDAICA_ERROR_OPTION, "19 channels"));
    EXPECT(refused(cudaica_data_new(by_sample, CUDAICA_FLOAT32, SAMPLES, CHANNELS, CHANNELS, 1),
                   NULL, CUDAICA_ERROR_DATA, "swapped"));
    EXPECT(refused(cudaica_data_new(NULL, CUDAICA_FLOAT32, CHANNELS, SAMPLES, 1, CHANNELS), NULL,
                   CUDAICA_ERROR_DATA, "no values"));
    EXPECT(refused(NULL, NULL, CUDAICA_ERROR_SYSTEM, "null"));

    cudaica_data *data = usual_data();
    double numbers[CHANNELS];
    float sound = by_sample[10][2];
    for (int i = 0; i < CHANNELS; i++)
        numbers[i] = 101 + i;
    EXPECT(cudaica_data_describe(data, "channel_numbers", numbers, 3) == CUDAICA_ERROR_DATA);
    EXPECT(cudaica_data_describe(data, "channel_numbers", numbers, CHANNELS) == CUDAICA_OK);
    const char *labels[CHANNELS] = {"Fp1", NULL, "Cz"};
    EXPECT(cudaica_data_name_channels(data, "labels", labels, 2) == CUDAICA_ERROR_DATA);
    EXPECT(cudaica_data_name_channels(data, "names", labels, CHANNELS) == CUDAICA_ERROR_OPTION);
    EXPECT(cudaica_data_name_channels(data, "labels", labels, CHANNELS) == CUDAICA_OK);
    EXPECT(cudaica_data_describe(data, "positions", numbers, CHANNELS) == CUDAICA_ERROR_DATA);
    by_sample[10][2] = NAN;
    EXPECT(refused(data, OPTIONS("pca", "auto"), CUDAICA_ERROR_DATA, "channel 103, sample 11"));
    by_sample[10][2] = sound;
}

/* The one reference is the first channel. Its squared correlations with the sphered channels
 * then add up to 1. */
static void components_are_compared_with_references(void) {
    cudaica_data *data = usual_data();
    cudaica_data *eog = cudaica_data_new(by_sample, CUDAICA_FLOAT32, 1, SAMPLES, 1, CHANNELS);
    cudaica_data *brief = cudaica_data_new(by_sample, CUDAICA_FLOAT32, 1, 100, 1, CHANNELS);
    cudaica_options *options = OPTIONS("maxsteps", "0");
    cudaica_dataset *dataset;
    cudaica_result *result;
    EXPECT(cudaica_dataset_open(data, options, &dataset) == CUDAICA_OK);
    EXPECT(cudaica_train(dataset, options, &result) == CUDAICA_OK);
    EXPECT(cudaica_describe_components(NULL, NULL, NULL, result) == CUDAICA_ERROR_DATA);
    EXPECT(cudaica_describe_components(dataset, NULL, brief, result) == CUDAICA_ERROR_DATA);
    EXPECT(cudaica_describe_components(dataset, NULL, eog, result) == CUDAICA_ERROR_DATA);
    EXPECT(strstr(cudaica_error(), "EOG or ECG") &&
           !cudaica_array(result, "suggested", NULL, NULL));
    EXPECT(cudaica_data_name_channels(eog, "types", (const char *[]){"eog"}, 1) == CUDAICA_OK);
    EXPECT(cudaica_describe_components(dataset, NULL, eog, result) == CUDAICA_OK);
    int64_t rows, columns;
    const double *correlations = cudaica_array(result, "measures.correlations", &rows, &columns);
    double sum = 0;
    for (int64_t k = 0; k < rows; k++)
        sum += correlations[k] * correlations[k];
    EXPECT(rows == CHANNELS && columns == 1 && fabs(sum - 1) < 1e-5);
    EXPECT(!cudaica_array(result, "labels", NULL, NULL) && cudaica_text(result, "labels.reason"));
    cudaica_result_free(result);
    cudaica_dataset_close(dataset);
    cudaica_options_free(options);
    cudaica_data_free(brief);
    cudaica_data_free(eog);
    cudaica_data_free(data);
}

struct training {
    const cudaica_dataset *dataset;
    cudaica_options *options;
    cudaica_result *result;
};

static void *train(void *argument) {
    struct training *training = argument;
    EXPECT(cudaica_train(training->dataset, training->options, &training->result) == CUDAICA_OK);
    return NULL;
}

static void trainers_on_one_dataset_give_the_bytes_of_each_alone(const char *maxmemory) {
    enum { COUNT = 4 };
    const char *engine = strcmp(tested_device(), "cpu") == 0 ? "auto" : "graph";
    struct training trainings[COUNT] = {
        {.options = OPTIONS("seed", "1", "maxmemory", maxmemory, "maxsteps", "20")},
        {.options = OPTIONS("seed", "2", "extended", "0", "maxsteps", "20")},
        {.options = OPTIONS("seed", "3", "engine", engine, "maxsteps", "20")},
        {.options = OPTIONS("algorithm", "picard", "maxsteps", "20")},
    };
    cudaica_data *data = usual_data();
    cudaica_dataset *dataset;
    pthread_t threads[COUNT];
    EXPECT(cudaica_dataset_open(data, trainings[0].options, &dataset) == CUDAICA_OK);
    for (int k = 0; k < COUNT; k++) {
        trainings[k].dataset = dataset;
        EXPECT(pthread_create(&threads[k], NULL, train, &trainings[k]) == 0);
    }
    for (int k = 0; k < COUNT; k++) {
        cudaica_result *alone;
        EXPECT(cudaica_fit(data, trainings[k].options, &alone) == CUDAICA_OK);
        pthread_join(threads[k], NULL);
        EXPECT(same_result(alone, trainings[k].result));
        EXPECT(k == 0 || !same_array(alone, trainings[0].result, "unmixing"));
        cudaica_result_free(alone);
    }
    for (int k = 0; k < COUNT; k++) {
        cudaica_result_free(trainings[k].result);
        cudaica_options_free(trainings[k].options);
    }
    cudaica_dataset_close(dataset);
    cudaica_data_free(data);
}

struct saved {
    struct {
        char bytes[1 << 16];
        size_t size;
    } parts[16];
};

static cudaica_status save_third_pass(void *user, cudaica_state *state) {
    struct saved *saved = user;
    const void *bytes;
    for (int i = 0; cudaica_state_part(state, i, &bytes, &saved->parts[i].size); i++)
        memcpy(saved->parts[i].bytes, bytes, saved->parts[i].size);
    return cudaica_state_passes(state) == 3 ? CUDAICA_CANCELLED : CUDAICA_OK;
}

static cudaica_status restore(void *user, cudaica_state *state) {
    const struct saved *saved = user;
    const void *bytes;
    size_t size;
    EXPECT(cudaica_state_set_part(state, 0, saved, 1) == CUDAICA_ERROR_DATA);
    for (int i = 0; cudaica_state_part(state, i, &bytes, &size); i++)
        EXPECT(cudaica_state_set_part(state, i, saved->parts[i].bytes, saved->parts[i].size) ==
               CUDAICA_OK);
    EXPECT(cudaica_state_passes(state) == 3);
    return CUDAICA_OK;
}

static void a_saved_state_resumes_to_the_same_bytes(const char *algorithm) {
    static struct saved saved;
    cudaica_data *data = usual_data();
    cudaica_options *options = OPTIONS("algorithm", algorithm);
    cudaica_result *whole, *resumed;
    EXPECT(cudaica_fit(data, options, &whole) == CUDAICA_OK);
    cudaica_on_state(options, NULL, save_third_pass, &saved);
    EXPECT(cudaica_fit(data, options, &resumed) == CUDAICA_CANCELLED);
    cudaica_on_state(options, restore, NULL, &saved);
    EXPECT(cudaica_fit(data, options, &resumed) == CUDAICA_OK && same_result(whole, resumed));
    cudaica_result_free(whole);
    cudaica_result_free(resumed);
    cudaica_options_free(options);
    cudaica_data_free(data);
}

int main(void) {
    make_samples();
    EXPECT(cudaica_api_version() == CUDAICA_API_VERSION);
    any_layout_gives_the_same_bytes("double");
    any_layout_gives_the_same_bytes("mixed");
    results_fit_together();
    mistakes_are_named();
    components_are_compared_with_references();
    trainers_on_one_dataset_give_the_bytes_of_each_alone("0");
    trainers_on_one_dataset_give_the_bytes_of_each_alone("1K");
    a_saved_state_resumes_to_the_same_bytes("infomax");
    a_saved_state_resumes_to_the_same_bytes("picard");
    return failures > 0;
}
