#include "job/job.h"

#include "job/keys.h"
#include "solvers/solver.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/random.h>

const char *job_missing_key(const struct job *job) {
    bool from_set = job->data_file && recording_describes_itself(job->data_file);
    for (int k = 0; k < job_key_count; k++)
        if (job_keys[k].required && job->given[k] == NOT_GIVEN &&
            !(from_set && job_keys[k].told_by_set))
            return job_keys[k].names[0];
    return NULL;
}

static const char *default_text(const struct key *key, enum dialect dialect) {
    if (dialect == DIALECT_BINICA && key->binica_fallback)
        return key->binica_fallback;
    if (dialect == DIALECT_NO_SCRIPT && key->no_script_fallback)
        return key->no_script_fallback;
    return key->fallback;
}

static enum status draw_seed(struct context *cx, struct job *job) {
    uint32_t drawn;
    if (getrandom(&drawn, sizeof drawn, 0) != sizeof drawn)
        return FAIL(cx, STATUS_SYSTEM, "cannot draw a random seed: %s", strerror(errno));
    job->options.seed = (int64_t)drawn + 1;
    job->seed_was_drawn = true;
    return STATUS_OK;
}

/* Scripts from EEGLAB's template always hold the Infomax keys, so they earn only a note. */
static enum status set_aside_other_algorithm(struct context *cx, struct job *job) {
    const char *ignored = "";
    for (const struct key *key = job_keys; key < job_keys + job_key_count && ignored; key++)
        if (!key_applies(job, key) && job->given[key - job_keys] != NOT_GIVEN) {
            ignored = context_format(cx, "%s%s%s", ignored, *ignored ? ", " : "", key->names[0]);
            TRY(key_set(cx, job, key, default_text(key, job->dialect), NOT_GIVEN));
        }
    if (!ignored)
        return FAIL_MEMORY(cx);
    const struct solver *solver = solver_of(&job->options);
    if (*ignored)
        context_log(cx, "Ignored, as %s does not use them: %s", solver->title, ignored);
    if (solver->complete)
        solver->complete(&job->options);
    return STATUS_OK;
}

enum status job_complete(struct context *cx, struct job *job) {
    const char *missing = job_missing_key(job);
    if (missing)
        return FAIL(cx, STATUS_SCRIPT, "%s is required, in the script or as an option", missing);
    for (int k = 0; k < job_key_count; k++) {
        const char *text = default_text(&job_keys[k], job->dialect);
        if (job->given[k] == NOT_GIVEN && text)
            TRY(key_set(cx, job, &job_keys[k], text, NOT_GIVEN));
    }
    TRY(set_aside_other_algorithm(cx, job));
    if (job->frames > MAX_SAMPLES / job->epochs)
        return FAIL(cx, STATUS_SCRIPT, "frames x epochs is past the limit of %.0e samples",
                    (double)MAX_SAMPLES);
    if (job->options.device == DEVICE_CPU && job->options.engine != ENGINE_AUTO)
        return FAIL(cx, STATUS_SCRIPT, "an engine runs on a GPU, but the device asked for is cpu");
    if (job->sign_file && job->options.extended == 0) {
        context_warn(cx, "SignFile is not written: the logistic rule (extended 0) has no signs");
        job->sign_file = NULL;
    }
    return job->options.seed == SEED_RANDOM ? draw_seed(cx, job) : STATUS_OK;
}

enum status job_describe_input(struct context *cx, struct job *job, struct recording *recording) {
    const struct declaration declared = {job->data_file, job->chans,    job->frames,  job->epochs,
                                         job->datatype,  job->channels, job->in_batch};
    TRY(recording_describe(cx, &declared, recording));
    if (recording_describes_itself(job->data_file)) {
        job->chans = recording->input.channels;
        job->frames = recording->input.frames;
        job->epochs = recording->input.epochs;
        job->samples_file = recording->input.samples_file;
    }
    return STATUS_OK;
}

enum status job_fit_to_shape(struct context *cx, struct job *job, int64_t channels,
                             int64_t samples) {
    if (samples <= channels)
        return FAIL(cx, STATUS_DATA,
                    "%" PRId64 " samples are too few for %" PRId64 " channels: ICA needs many more "
                    "samples than channels (are chans and frames swapped?)",
                    samples, channels);
    if (job->options.pca > channels)
        return FAIL(cx, STATUS_SCRIPT, "pca %" PRId64 " is more than the %" PRId64 " channels",
                    job->options.pca, channels);
    const struct solver *solver = solver_of(&job->options);
    if (solver->fit_to_shape)
        TRY(solver->fit_to_shape(cx, &job->options, channels, samples));
    job->options.workload = solver->workload(&job->options);
    return STATUS_OK;
}
