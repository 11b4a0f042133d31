#include "job/outputs.h"

#include "base/os/files.h"
#include "formats/staged_file.h"
#include "job/keys.h"

#include <string.h>

static bool is_device_or_pipe(const char *path) {
    return os_facts_of(path).kind == OS_DEVICE_OR_PIPE;
}

static enum status fail_clash(struct context *cx, const char *key, const char *path,
                              const char *other) {
    return FAIL(cx, STATUS_OUTPUT, "%s %s is the same file as %s, and would overwrite it", key,
                path, other);
}

static enum status check_spares_inputs(struct context *cx, const struct job *job,
                                       const struct key *output) {
    const char *name = output->names[0], *path = key_path(job, output);
    if (paths_are_one_file(path, job->script_file))
        return fail_clash(cx, name, path, "the script");
    if (paths_are_one_file(path, job->log_file))
        return fail_clash(cx, name, path, "the log");
    for (const struct key *input = job_keys; input < job_keys + job_key_count; input++) {
        bool continues_training = input->setting.offset == offsetof(struct job, weights_in_file) &&
                                  output->setting.offset == offsetof(struct job, weights_out_file);
        if (input->role == KEY_INPUT && !continues_training &&
            paths_are_one_file(path, key_path(job, input)))
            return fail_clash(cx, name, path, input->names[0]);
    }
    for (int64_t i = 0; i < job->input_files.count; i++)
        if (paths_are_one_file(path, job->input_files.items[i]))
            return fail_clash(cx, name, path, "DataFile's samples or another of its inputs");
    if (job->spares_sidecars && job_is_sidecar(path))
        return FAIL(cx, STATUS_OUTPUT, "%s %s is a BIDS sidecar, and would be overwritten", name,
                    path);
    return STATUS_OK;
}

enum status outputs_check(struct context *cx, const struct job *job) {
    char *resolved[MAX_KEYS] = {0};
    for (int k = 0; k < job_key_count; k++) {
        const char *name = job_keys[k].names[0], *path = key_path(job, &job_keys[k]);
        if (job_keys[k].role != KEY_OUTPUT || !path || is_device_or_pipe(path))
            continue;
        TRY(check_spares_inputs(cx, job, &job_keys[k]));
        TRY(staged_check(cx, name, path));
        TRY(staged_resolve(cx, name, path, &resolved[k]));
        for (int earlier = 0; earlier < k; earlier++)
            if (resolved[earlier] && strcmp(resolved[earlier], resolved[k]) == 0)
                return fail_clash(cx, name, path, job_keys[earlier].names[0]);
    }
    return job_check_namesake(cx, job);
}
