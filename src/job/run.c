/* Whatever can fail quickly is tried first. */
#include "job/run.h"

#include "base/linalg.h"
#include "formats/raw_file.h"
#include "formats/weights_in.h"
#include "job/checkpoint.h"
#include "job/describing.h"
#include "job/library.h"
#include "job/outputs.h"
#include "job/preparing.h"
#include "job/reading.h"

struct run {
    struct context *cx;
    struct job *job;
    const struct watcher *watcher;
    struct recording recording;
    struct memory_need need;
    struct reading reading;
    struct reading narrowed; /* for the report, if the screening dropped channels */
    struct checkpoint *checkpoint;
    enum status checkpoint_status; /* its failure has a better message than the library's */
    const char *platform;

    cudaica_data *data;
    cudaica_options *options;
    cudaica_dataset *dataset;
    cudaica_result *result;
    struct fit fit;
};

static void hear(void *user, cudaica_message kind, const char *text) {
    context_say(((struct run *)user)->cx, (enum message_kind)kind, "%s", text);
}

static void begin(void *user, const cudaica_result *so_far) {
    struct run *run = user;
    run->platform = context_format(run->cx, "%s", cudaica_text(so_far, "platform"));
    (void)job_take_trained_values(run->cx, run->job, so_far);
    run->watcher->begin(run->watcher->user, run->job, so_far);
}

static int must_stop(void *user) {
    return context_must_stop(((struct run *)user)->cx);
}

static cudaica_status restore(void *user, cudaica_state *state) {
    struct run *run = user;
    run->checkpoint_status = checkpoint_resume(run->checkpoint, run->platform, state);
    return (cudaica_status)run->checkpoint_status;
}

static cudaica_status save(void *user, cudaica_state *state) {
    struct run *run = user;
    run->checkpoint_status = checkpoint_after_pass(run->checkpoint, state);
    return (cudaica_status)run->checkpoint_status;
}

static enum status check_files(struct run *run) {
    struct context *cx = run->cx;
    struct job *job = run->job;
    int64_t bytes;
    TRY(checkpoint_restore_defaults(cx, job));
    TRY(job_describe_input(cx, job, &run->recording));
    TRY(job_fit_to_shape(cx, job, &run->recording, &run->need));
    if (run->recording.element_bytes == sizeof(double))
        job->doublewrite = true;
    if (job->weights_in_file)
        TRY(raw_file_size(cx, "WeightsInFile", job->weights_in_file, &bytes));
    TRY(outputs_check(cx, job, &run->recording));
    return checkpoint_open(cx, job, &run->checkpoint);
}

static bool has_report(const struct job *job) {
    return job->report_file || job->html_file;
}

/* Only a job that has the processors to itself, and waits for a GPU, reads ahead. */
static enum status begin_reading(struct run *run, struct reading *reading, bool wants_checksums) {
    *reading = (struct reading){run->recording, .wants_checksums = wants_checksums};
    if (run->job->in_batch || job_device(run->job) == CUDAICA_DEVICE_CPU)
        return STATUS_OK;
    return reading_begin_early(reading, run->cx, run->need.host_bytes);
}

/* A report is of the channels that were decomposed. */
static struct reading *reported_reading(struct run *run) {
    return run->narrowed.wants_checksums ? &run->narrowed : &run->reading;
}

static enum status check_machine(struct run *run) {
    TRY(job_library_data(run->cx, &run->recording, &run->data));
    TRY(job_library_options(run->cx, run->job, &run->options));
    cudaica_on_message(run->options, hear, run);
    cudaica_on_begin(run->options, begin, run);
    cudaica_on_progress(run->options, run->watcher->pass, run->watcher->user);
    if (run->cx->stop.is_requested)
        cudaica_on_cancel(run->options, must_stop, run);
    if (run->checkpoint)
        cudaica_on_state(run->options, restore, save, run);
    cudaica_data_set_reader(run->data, reading_read, &run->reading);
    TRY(begin_reading(run, &run->reading, run->checkpoint || has_report(run->job)));
    return from_library(run->cx, cudaica_check(run->data, run->options));
}

/* The file's size can be read only once the rank has settled the number of components. */
static enum status read_start(struct run *run) {
    int64_t rows = cudaica_dataset_components(run->dataset), columns;
    double *weights;
    TRY(weights_in_read(run->cx, run->job->weights_in_file, rows, run->recording.channels, &weights,
                        &columns));
    return from_library(run->cx, cudaica_options_set_start(run->options, weights, rows, columns));
}

static enum status train(struct run *run) {
    TRY(from_library(run->cx, cudaica_dataset_open(run->data, run->options, &run->dataset)));
    TRY(job_follow_dropped_channels(run->cx, run->dataset, &run->recording));
    if (run->recording.channels < run->reading.recording.channels && has_report(run->job))
        TRY(begin_reading(run, &run->narrowed, true));
    if (run->job->weights_in_file)
        TRY(read_start(run));
    cudaica_status status = cudaica_train(run->dataset, run->options, &run->result);
    TRY(run->checkpoint_status);
    if (status == CUDAICA_ERROR_DATA && run->job->weights_in_file && !run->platform) /* not begun */
        return FAIL(run->cx, STATUS_DATA, "WeightsInFile %s: %s", run->job->weights_in_file,
                    cudaica_error());
    return from_library(run->cx, status);
}

static enum status run_stages(struct run *run) {
    struct context *cx = run->cx;
    struct fit *fit = &run->fit;
    double clock = monotonic_seconds();
    TRY(check_files(run));
    TRY(check_machine(run));
    fit->seconds[STAGE_START] = lap_seconds(&clock);

    TRY(reading_open(&run->reading, cx));
    if (run->checkpoint)
        TRY(reading_finish_checksums(&run->reading, cx));
    TRY(checkpoint_bind(run->checkpoint, &run->recording, run->reading.checksum));
    fit->seconds[STAGE_READ] = lap_seconds(&clock);
    TRY(context_check_stop(cx));

    TRY(train(run));
    if (has_report(run->job))
        TRY(job_describe_components(cx, &run->recording, run->dataset, run->options, run->result));
    TRY(job_take_trained_values(cx, run->job, run->result));
    job_drop_needless_signs(cx, run->job);
    fit_read(run->result, fit);

    clock = monotonic_seconds();
    TRY(reading_open(reported_reading(run), cx));
    TRY(reading_finish_checksums(reported_reading(run), cx));
    fit->seconds[STAGE_READ] += lap_seconds(&clock);
    TRY(linalg_enter(cx)); /* for the scalp maps */
    enum status status =
        outputs_write(cx, run->job, &run->recording, reported_reading(run), fit, run->dataset);
    linalg_leave();
    fit->seconds[STAGE_WRITE] += lap_seconds(&clock);
    return status;
}

enum status job_run(struct context *cx, struct job *job, const struct watcher *watcher) {
    struct run run = {.cx = cx, .job = job, .watcher = watcher};
    enum status status = reading_explain(&run.reading, cx, run_stages(&run));
    cudaica_dataset_close(run.dataset);
    reading_close(&run.reading, cx);
    reading_close(&run.narrowed, cx);
    status = checkpoint_close(run.checkpoint, status);
    if (status == STATUS_OK)
        watcher->end(watcher->user, cx, &run.fit);
    cudaica_result_free(run.result);
    cudaica_options_free(run.options);
    cudaica_data_free(run.data);
    return status;
}
