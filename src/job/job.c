#include "job/job.h"

#include "base/os/files.h"
#include "job/defaults.h"
#include "job/preparing.h"

#include <string.h>

const char *job_missing_key(const struct job *job) {
    bool from_set = job->data_file && recording_describes_itself(job->data_file);
    for (int k = 0; k < job_key_count; k++)
        if (job_keys[k].required && job->given[k] == NOT_GIVEN &&
            !(from_set && job_keys[k].told_by_file))
            return job_keys[k].names[0];
    return NULL;
}

/* Scripts from EEGLAB's template always hold the Infomax keys, so they earn only a line of the log.
 */
static void log_ignored_keys(struct context *cx, const struct job *job, const char *solver) {
    const char *ignored = "";
    for (const struct key *key = job_keys; key < job_keys + job_key_count && ignored; key++)
        if (key->role == KEY_OPTION && !key_applies(job, key) &&
            job->given[key - job_keys] != NOT_GIVEN)
            ignored = context_format(cx, "%s%s%s", ignored, *ignored ? ", " : "", key->names[0]);
    if (ignored && *ignored)
        context_log(cx, "Ignored, as %s does not use them: %s", solver, ignored);
}

enum status job_complete(struct context *cx, struct job *job) {
    const char *missing = job_missing_key(job);
    const char *advice = missing && job->data_file && key_find(missing)->told_by_file &&
                                 !path_has_extension(job->data_file, ".fdt")
                             ? recording_advice_on_format(cx, job->data_file)
                             : NULL;
    if (advice)
        return FAIL(cx, STATUS_SCRIPT, "%s is required for raw floats; but %s", missing, advice);
    if (missing)
        return FAIL(cx, STATUS_SCRIPT, "%s is required, in the script or as an option", missing);
    TRY(job_give_defaults(cx, job));
    if (job->frames > CUDAICA_MAX_SAMPLES / job->epochs)
        return FAIL(cx, STATUS_SCRIPT, "frames x epochs is past the limit of %.0e samples",
                    (double)CUDAICA_MAX_SAMPLES);
    job->seed_was_drawn =
        key_applies(job, key_find("seed")) && strcmp(job_option(job, "seed"), "random") == 0;
    cudaica_result *resolved;
    enum status status = job_resolve(cx, job, NULL, &resolved);
    if (status == STATUS_OK)
        log_ignored_keys(cx, job, cudaica_text(resolved, "solver"));
    cudaica_result_free(resolved);
    TRY(status);
    job_drop_needless_signs(cx, job);
    return STATUS_OK;
}

enum status job_settle(struct context *cx, struct job *job) {
    cudaica_result *resolved;
    enum status status = job_resolve(cx, job, NULL, &resolved);
    cudaica_result_free(resolved);
    return status;
}

enum status job_take_trained_values(struct context *cx, struct job *job,
                                    const cudaica_result *result) {
    static const char *const names[] = {"highpass",      "blocksize", "lrate",    "extended",
                                        "logisticfirst", "precision", "tolerance"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        TRY(job_change_option(cx, job, names[i],
                              cudaica_text(result, context_format(cx, "options.%s", names[i]))));
    return STATUS_OK;
}

void job_drop_needless_signs(struct context *cx, struct job *job) {
    if (job->sign_file && key_applies(job, key_find("extended")) &&
        strcmp(job_option(job, "extended"), "0") == 0) {
        context_warn(cx, "SignFile is not written: the logistic rule (extended 0) has no signs");
        job->sign_file = NULL;
    }
}

struct paths job_likely_inputs(struct context *cx, const struct job *job) {
    struct paths paths = {0};
    if (job->data_file)
        recording_list_companions(cx, job->data_file, &paths);
    for (int64_t r = 0; r < job->later_runs.count; r++) {
        paths_add(cx, &paths, job->later_runs.items[r]);
        recording_list_companions(cx, job->later_runs.items[r], &paths);
    }
    return paths;
}

static enum status describe_input(struct context *cx, struct job *job, bool wants_only_shape,
                                  struct recording *recording) {
    /* A job that states a set's number of channels expects as many weights, and an earlier
     * release took them all. */
    bool takes_all = key_is_given(job, key_find("chans")) || job->release != THIS_RELEASE;
    const struct declaration declared = {job->data_file, job->chans,      job->frames,
                                         job->epochs,    job->datatype,   job->channels,
                                         job->in_batch,  job->later_runs, job->locations,
                                         takes_all,      wants_only_shape};
    TRY(recording_describe(cx, &declared, recording));
    job->chans = recording->input.channels;
    job->frames = recording->input.frames;
    job->epochs = recording->input.epochs;
    job->input_files = recording->input.files;
    job->spares_sidecars = recording->input.from_amplifier || recording->input.runs > 1;
    TRY(job_settle_rate(cx, job, &recording->input));
    return job_suit_format(cx, job, &recording->input);
}

enum status job_describe_shape(struct context *cx, struct job *job, struct recording *shape) {
    return describe_input(cx, job, true, shape);
}

static enum status check_shape(struct context *quiet, struct job job) {
    struct recording shape;
    cudaica_data *data = NULL;
    cudaica_options *options = NULL;
    TRY(job_describe_shape(quiet, &job, &shape));
    enum status status = job_library_data(quiet, &shape, &data);
    if (status == STATUS_OK)
        status = job_library_options(quiet, &job, &options);
    if (status == STATUS_OK)
        status = from_library(quiet, cudaica_check(data, options));
    cudaica_options_free(options);
    cudaica_data_free(data);
    return status;
}

enum status job_check_shape(struct context *cx, const struct job *job) {
    struct context quiet = {.stop = cx->stop, .workers = cx->workers};
    enum status status = check_shape(&quiet, *job);
    if (status != STATUS_OK)
        context_set_failure(cx, "%s", quiet.messages.failure);
    context_release(&quiet);
    return status;
}

bool job_is_slow_to_read(struct context *cx, const struct job *job) {
    const int64_t slow_bytes = INT64_C(4) << 30;
    const struct paths others = job_likely_inputs(cx, job);
    int64_t bytes = os_facts_of(job->data_file).bytes;
    for (int64_t i = 0; i < others.count; i++)
        bytes += os_facts_of(others.items[i]).bytes;
    return bytes > slow_bytes;
}

/* Finding an EDF file's events takes a pass over it, so a job that is too large is refused first.
 * A batch has done that already. */
enum status job_describe_input(struct context *cx, struct job *job, struct recording *recording) {
    if (!job->in_batch && recording_describes_itself(job->data_file) &&
        !path_has_extension(job->data_file, ".set") && job_is_slow_to_read(cx, job))
        TRY(job_check_shape(cx, job));
    return describe_input(cx, job, false, recording);
}

enum status job_fit_to_shape(struct context *cx, struct job *job, const struct recording *shape,
                             struct memory_need *need) {
    cudaica_data *data;
    cudaica_result *resolved = NULL;
    enum status status = job_library_data(cx, shape, &data);
    if (status == STATUS_OK)
        status = job_resolve(cx, job, data, &resolved);
    if (status == STATUS_OK)
        *need = (struct memory_need){(int64_t)cudaica_number(resolved, "host_bytes"),
                                     (int64_t)cudaica_number(resolved, "gpu_bytes"),
                                     (int64_t)cudaica_number(resolved, "host_bytes_on_cpu")};
    cudaica_result_free(resolved);
    cudaica_data_free(data);
    return status;
}
