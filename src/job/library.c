#include "job/library.h"

#include "job/keys.h"
#include "job/preparing.h"
#include "job/reading.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum status from_library(struct context *cx, cudaica_status status) {
    return status == CUDAICA_OK ? STATUS_OK : FAIL(cx, (enum status)status, "%s", cudaica_error());
}

const char *job_option(const struct job *job, const char *name) {
    const char *text = job->options[key_find(name) - job_keys];
    return text ? text : cudaica_option_fact(name, "default");
}

enum status job_change_option(struct context *cx, struct job *job, const char *name,
                              const char *text) {
    const struct key *key = key_find(name);
    return text ? key_set(cx, job, key, text, job->given[key - job_keys]) : FAIL_MEMORY(cx);
}

bool job_has_several_runs(const struct job *job) {
    return strcmp(job_option(job, "starts"), "1") != 0 ||
           strcmp(job_option(job, "bootstraps"), "0") != 0;
}

int job_device(const struct job *job) {
    const char *device = job_option(job, "device");
    if (strcmp(device, "auto") == 0)
        return CUDAICA_DEVICE_AUTO;
    if (strcmp(device, "gpu") == 0)
        return CUDAICA_DEVICE_GPU;
    return strcmp(device, "cpu") == 0 ? CUDAICA_DEVICE_CPU : (int)strtol(device, NULL, 10);
}

enum status job_library_options(struct context *cx, const struct job *job,
                                cudaica_options **options) {
    *options = cudaica_options_new();
    if (!*options)
        return FAIL_MEMORY(cx);
    for (int k = 0; k < job_key_count; k++)
        if (job->options[k])
            TRY(from_library(cx,
                             cudaica_options_set(*options, job_keys[k].names[0], job->options[k])));
    bool has_report = job->report_file || job->html_file || job->in_batch;
    TRY(from_library(cx, cudaica_options_set_number(*options, "quality", has_report)));
    return from_library(cx, cudaica_options_set_number(*options, "threads", cx->workers));
}

static enum status describe(struct context *cx, cudaica_data *data, const char *name,
                            double number) {
    return from_library(cx, cudaica_data_describe(data, name, &number, 1));
}

static enum status describe_sensors(struct context *cx, const struct recording *recording,
                                    cudaica_data *data) {
    int64_t c = recording->channels;
    const char **labels = context_alloc(cx, c, sizeof *labels);
    const char **types = context_alloc(cx, c, sizeof *types);
    double *positions = context_doubles(cx, 3 * c);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < c; i++) {
        const struct sensor *sensor = recording_channel_sensor(recording, i);
        double down = sensor->located ? M_PI * hypot(sensor->right, sensor->front) : NAN;
        double round = atan2(sensor->right, sensor->front);
        labels[i] = sensor->label;
        types[i] = sensor->type;
        positions[3 * i] = sin(down) * sin(round);
        positions[3 * i + 1] = sin(down) * cos(round);
        positions[3 * i + 2] = cos(down);
    }
    TRY(from_library(cx, cudaica_data_name_channels(data, "labels", labels, c)));
    TRY(from_library(cx, cudaica_data_name_channels(data, "types", types, c)));
    return from_library(cx, cudaica_data_describe(data, "positions", positions, 3 * c));
}

enum status job_library_data(struct context *cx, const struct recording *recording,
                             cudaica_data **data) {
    int64_t c = recording->channels;
    double *numbers = context_doubles(cx, c);
    *data =
        cudaica_data_new(NULL, (cudaica_type)recording->element_bytes, c, recording->samples, 1, c);
    if (!numbers || !*data)
        return FAIL_MEMORY(cx);
    cudaica_data_set_reader(*data, reading_read,
                            NULL); /* which decides the memory that is needed */
    for (int64_t i = 0; i < c; i++)
        numbers[i] = (double)recording_channel_number(recording, i);
    TRY(from_library(cx, cudaica_data_describe(*data, "channel_numbers", numbers, c)));
    TRY(describe(cx, *data, "epochs", (double)recording->input.epochs));
    TRY(describe(cx, *data, "sample_rate", recording->input.sample_rate));
    if (recording->input.sensors)
        TRY(describe_sensors(cx, recording, *data));
    TRY(job_describe_breaks_and_marks(cx, recording, *data));
    return describe(cx, *data, "reading_bytes", (double)pieces_held_bytes(recording));
}

/* Training may change these, but only if it knows that nobody chose them. */
static bool is_left_to_training(const struct job *job, const struct key *key) {
    const char *text = job_option(job, key->names[0]);
    if (job->release != THIS_RELEASE)
        return false;
    if (key == key_find("lrate"))
        return strcmp(text, "auto") == 0 || strcmp(text, "0") == 0;
    return (key == key_find("extended") || key == key_find("logisticfirst")) &&
           strcmp(text, "auto") == 0;
}

enum status job_resolve(struct context *cx, struct job *job, const cudaica_data *data,
                        cudaica_result **resolved) {
    cudaica_options *options;
    *resolved = NULL;
    enum status status = job_library_options(cx, job, &options);
    if (status == STATUS_OK)
        status = from_library(cx, cudaica_resolve(data, options, resolved));
    cudaica_options_free(options);
    TRY(status);
    for (int k = 0; k < job_key_count; k++) {
        if (job_keys[k].role != KEY_OPTION || is_left_to_training(job, &job_keys[k]))
            continue;
        const char *text =
            cudaica_text(*resolved, context_format(cx, "options.%s", job_keys[k].names[0]));
        job->options[k] = text ? context_format(cx, "%s", text) : NULL;
    }
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status job_choose_device(struct context *cx, const struct job *job,
                              const cudaica_result *devices, int *device) {
    cudaica_options *options;
    enum status status = job_library_options(cx, job, &options);
    if (status == STATUS_OK)
        status = from_library(cx, cudaica_choose_device(devices, options, device));
    cudaica_options_free(options);
    return status;
}

struct card card_read(struct context *cx, const cudaica_result *devices, int number) {
#define ITEM(name) devices, context_format(cx, "card.%d." name, number)
    if (!cudaica_text(ITEM("name")))
        return (struct card){0};
    return (struct card){
        .name = cudaica_text(ITEM("name")),
        .problem = cudaica_text(ITEM("problem")),
        .free_bytes = (int64_t)cudaica_number(ITEM("free_bytes")),
        .answers = cudaica_number(ITEM("answers")) != 0,
    };
#undef ITEM
}
