/* One job from its files to its files. Whatever can fail quickly is tried first. */
#include "cudaica.h"

#include "api/decompose.h"
#include "core/quality.h"
#include "formats/raw_file.h"
#include "job/checkpoint.h"
#include "job/outputs.h"

static enum status check_files(struct context *cx, struct job *job, struct recording *recording) {
    TRY(recording_describe(cx, job, recording));
    TRY(job_fit_to_shape(cx, job, recording->channels, recording->samples));
    if (recording->element_bytes == sizeof(double))
        job->doublewrite = true;
    int64_t bytes;
    if (job->weights_in_file)
        TRY(raw_file_size(cx, "WeightsInFile", job->weights_in_file, &bytes));
    TRY(outputs_check(cx, job));
    return checkpoint_open(cx, job);
}

static enum status run_on(struct context *cx, const struct job *job, struct recording *recording,
                          struct backend *backend, struct decomposition *result) {
    double clock = monotonic_seconds();
    TRY(recording_read(cx, recording));
    TRY(checkpoint_bind(cx, recording, backend));
    stage_finish(result, STAGE_READ, &clock);
    TRY(context_check_stop(cx));
    TRY(decompose(cx, job, recording, backend, result));
    clock = monotonic_seconds();
    if (job->report_file || job->html_file || job->wants_quality)
        TRY(quality_measure(cx, job, recording, result));
    TRY(outputs_write(cx, job, recording, result, backend));
    stage_finish(result, STAGE_WRITE, &clock);
    return STATUS_OK;
}

static enum status run(struct context *cx, struct job *job, struct decomposition *result) {
    double clock = monotonic_seconds();
    *result = (struct decomposition){0};
    struct recording recording;
    struct backend *backend;
    TRY(check_files(cx, job, &recording));
    TRY(backend_open(cx, job, &recording, &backend));
    stage_finish(result, STAGE_START, &clock);
    enum status status = run_on(cx, job, &recording, backend, result);
    backend->ops->close(backend);
    recording_release(&recording);
    return status;
}

enum status cudaica_run(struct context *cx, struct job *job, struct decomposition *result) {
    return checkpoint_close(cx, run(cx, job, result));
}
