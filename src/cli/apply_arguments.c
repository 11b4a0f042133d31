#include "cli/apply_arguments.h"

#include "job/keys.h"

#include <string.h>
#include <strings.h>

#define USAGE "cudaica apply STEM [RECORDING]... [--remove LIST] -o OUT"

/* The shell splits `--remove 1 4`, so what is no recording goes on with the list. */
enum status apply_take_operand(struct context *cx, const char *operand,
                               struct apply_request *request) {
    struct declaration *declared = &request->declared;
    bool is_recording = recording_describes_itself(operand);
    bool is_numbers = !operand[strspn(operand, "0123456789,-: ")] && !path_is_listed(operand);
    if (request->remove && request->stem && (declared->path ? !is_recording : is_numbers))
        return arguments_extend_list(cx, operand, &request->remove);
    if (!request->stem)
        request->stem = operand;
    else if (!declared->path)
        declared->path = operand;
    else if (is_recording)
        paths_add(cx, &declared->later_runs, operand);
    else
        return FAIL(
            cx, STATUS_SCRIPT,
            "unexpected argument '%s'; raw floats are cleaned one recording at a time: " USAGE,
            operand);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

/* `device` has no effect, and is allowed for wrappers that always give it. */
static bool is_heeded(const struct key *key) {
    static const char *const names[] = {"chans", "frames",    "epochs",  "datatype",
                                        "srate", "locations", "verbose", "device"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcasecmp(key->names[0], names[i]) == 0)
            return true;
    return false;
}

static enum status check_options(struct context *cx, const struct arguments *arguments) {
    const struct job *job = &arguments->job;
    if (!arguments->apply.stem || !arguments->stem)
        return FAIL(cx, STATUS_SCRIPT, "%s is missing: " USAGE,
                    !arguments->apply.stem ? "STEM" : "-o");
    if (job->script_file || job->log_file || arguments->batch_option)
        return FAIL(cx, STATUS_SCRIPT, "'cudaica apply' takes no %s",
                    job->script_file ? "-f"
                    : job->log_file  ? "-s"
                                     : arguments->batch_option);
    for (int k = 0; k < job_key_count; k++)
        if (job->given[k] != NOT_GIVEN && !is_heeded(&job_keys[k]))
            return FAIL(cx, STATUS_SCRIPT,
                        "'cudaica apply' takes no --%s, which is a setting of the decomposition",
                        job_keys[k].names[0]);
    return STATUS_OK;
}

enum status apply_from_arguments(struct context *cx, struct arguments *arguments) {
    struct job *job = &arguments->job;
    struct apply_request *request = &arguments->apply;
    TRY(check_options(cx, arguments));
    if (job->given[key_find("verbose") - job_keys] == NOT_GIVEN)
        job->verbose = VERBOSE_ON;
    request->output = arguments->stem;
    request->declared.chans = job->chans;
    request->declared.frames = job->frames;
    request->declared.epochs = job->epochs;
    request->declared.datatype = job->datatype;
    request->declared.locations = job->locations;
    request->sample_rate = job->srate;
    return apply_run(cx, request);
}
