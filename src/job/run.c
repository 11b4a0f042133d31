/* Whatever can fail quickly is tried first. */
#include "job/run.h"

#include "api/decompose.h"
#include "api/device.h"
#include "base/linalg.h"
#include "formats/raw_file.h"
#include "formats/weights_in.h"
#include "job/checkpoint.h"
#include "job/outputs.h"

/* The largest error, relative to a channel's size, at which maps still count as right. */
#define MAP_ERROR_LIMIT 1e-5

struct run {
    struct context *cx;
    struct job *job;
    const struct watcher *watcher;
    struct recording recording;
    struct data data;
    struct checkpoint *checkpoint;
};

static enum status describe_data(struct run *run) {
    const struct recording *recording = &run->recording;
    const struct input *input = &recording->input;
    int64_t *numbers = context_alloc(run->cx, recording->channels, sizeof *numbers);
    if (!numbers)
        return FAIL_MEMORY(run->cx);
    for (int64_t i = 0; i < recording->channels; i++)
        numbers[i] = recording_channel_number(recording, i);
    run->data = (struct data){recording->channels,
                              recording->samples,
                              recording->element_bytes,
                              .channel_stride = 1,
                              .sample_stride = recording->channels,
                              .numbers = numbers,
                              .epochs = input->epochs,
                              .sample_rate = input->sample_rate,
                              .reading_bytes = recording_reading_bytes(recording)};
    return STATUS_OK;
}

static enum status check_files(struct run *run) {
    struct context *cx = run->cx;
    struct job *job = run->job;
    TRY(job_describe_input(cx, job, &run->recording));
    TRY(job_fit_to_shape(cx, job, run->recording.channels, run->recording.samples));
    if (run->recording.element_bytes == sizeof(double))
        job->doublewrite = true;
    job->options.quality |= job->report_file || job->html_file;
    int64_t bytes;
    if (job->weights_in_file)
        TRY(raw_file_size(cx, "WeightsInFile", job->weights_in_file, &bytes));
    TRY(outputs_check(cx, job));
    TRY(checkpoint_open(cx, job, &run->checkpoint));
    return describe_data(run);
}

static void warn_of_pseudo_inverse(struct context *cx, const struct job *job, double error) {
    if (error <= MAP_ERROR_LIMIT)
        return;
    context_say(
        cx, job->mixing_file ? MESSAGE_NOTE : MESSAGE_WARNING,
        "the channels differ so much in scale that pinv(weights * sphere) is not the components' "
        "maps: it rebuilds a channel with an error of %.2g times its size; %s",
        error,
        job->mixing_file ? "take the maps from MixingFile"
                         : "write the maps with MixingFile, and use those to remove components");
}

static void begin(void *user, const struct decomposition *so_far) {
    const struct run *run = user;
    run->watcher->begin(run->watcher->user, run->job, so_far);
}

static void pass(void *user, const struct pass_progress *progress) {
    const struct run *run = user;
    run->watcher->pass(run->watcher->user, progress);
}

static enum status resume(void *user, const struct solver_state *state) {
    return checkpoint_resume(((struct run *)user)->checkpoint, state);
}

static enum status after_pass(void *user, const struct solver_state *state) {
    return checkpoint_after_pass(((struct run *)user)->checkpoint, state);
}

static enum status run_on(struct run *run, struct dataset *dataset, struct decomposition *result) {
    struct context *cx = run->cx;
    struct job *job = run->job;
    double clock = monotonic_seconds();
    TRY(recording_read(cx, &run->recording));
    run->data.values = run->recording.values;
    TRY(checkpoint_bind(run->checkpoint, &run->recording, result));
    stage_finish(result, STAGE_READ, &clock);
    TRY(context_check_stop(cx));
    struct preparation prepared;
    TRY(decompose_prepare(cx, &job->options, &run->data, dataset, &prepared));
    if (job->weights_in_file) {
        struct start *start = &job->options.start;
        double *values;
        start->rows = prepared.space.components;
        TRY(weights_in_read(cx, job->weights_in_file, start->rows, run->data.channels, &values,
                            &start->columns));
        start->values = values;
    }
    const struct hooks hooks = {run, begin, pass, resume, after_pass};
    TRY(decompose_train(cx, &job->options, &prepared, &hooks, result));
    warn_of_pseudo_inverse(cx, job, result->pseudo_inverse_error);
    clock = monotonic_seconds();
    if (job->options.quality)
        result->quality.checksum = recording_checksum(&run->recording);
    struct trainer *reader;
    TRY(dataset->ops->open_trainer(dataset, cx, &job->options, &reader));
    enum status status = outputs_write(cx, job, &run->recording, result, reader);
    reader->ops->close(reader);
    TRY(status);
    stage_finish(result, STAGE_WRITE, &clock);
    return STATUS_OK;
}

static enum status open_and_run(struct run *run, struct decomposition *result) {
    double clock = monotonic_seconds();
    *result = (struct decomposition){0};
    struct dataset *dataset;
    TRY(check_files(run));
    TRY(dataset_open(run->cx, &run->job->options, &run->data, &dataset));
    stage_finish(result, STAGE_START, &clock);
    enum status status = run_on(run, dataset, result);
    dataset->ops->close(dataset);
    recording_release(&run->recording);
    return status;
}

enum status job_run(struct context *cx, struct job *job, const struct watcher *watcher,
                    struct decomposition *result) {
    struct run run = {.cx = cx, .job = job, .watcher = watcher};
    TRY(linalg_enter(cx));
    enum status status = open_and_run(&run, result);
    linalg_leave();
    return checkpoint_close(run.checkpoint, status);
}
