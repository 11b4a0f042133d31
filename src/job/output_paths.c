#include "job/outputs.h"

#include "base/os/files.h"
#include "formats/staged_file.h"
#include "job/keys.h"
#include "results/replacing.h"

#include <errno.h>
#include <string.h>

/* The largest error, relative to a channel's size, at which maps still count as right. */
#define MAP_ERROR_LIMIT 1e-5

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

static enum status check_paths(struct context *cx, const struct job *job) {
    char *resolved[MAX_KEYS] = {0};
    for (int k = 0; k < job_key_count; k++) {
        const char *name = job_keys[k].names[0], *path = key_path(job, &job_keys[k]);
        if (job_keys[k].role != KEY_OUTPUT || !path || is_device_or_pipe(path))
            continue;
        TRY(check_spares_inputs(cx, job, &job_keys[k]));
        TRY(staged_check(cx, name, path));
        TRY(staged_resolve(cx, name, path, &resolved[k]));
        for (int earlier = 0; earlier < k; earlier++)
            if (resolved[earlier] && os_compare_paths(resolved[earlier], resolved[k]) == 0)
                return fail_clash(cx, name, path, job_keys[earlier].names[0]);
    }
    return STATUS_OK;
}

static const char *path_by_stem(const struct job *job, const char *name) {
    const struct key *key = key_find(name);
    return job->is_named_by_stem[key - job_keys] ? key_path(job, key) : NULL;
}

static enum status check_replacing(struct context *cx, const struct job *job,
                                   const struct recording *recording, bool allows_changes) {
    if (!job->stem)
        return STATUS_OK;
    const char *witness = context_format(cx, "%s.json", job->stem);
    struct result_files files = {path_by_stem(job, "WeightsOutFile"),
                                 path_by_stem(job, "SphereFile"), path_by_stem(job, "MixingFile"),
                                 path_by_stem(job, "ReportFile"), path_by_stem(job, "HtmlFile")};
    if (!witness)
        return FAIL_MEMORY(cx);
    if (!files.report && results_is_report(job->report_file))
        witness = job->report_file;
    if (allows_changes)
        files = (struct result_files){.report = results_is_report(witness) ? witness : NULL};
    return replacing_check_results(cx, recording, &files, witness);
}

static const char *const stem_keys[] = {"WeightsOutFile", "SphereFile", "MixingFile", "ReportFile",
                                        "HtmlFile"};

/* STEM-edited, or else STEM-edited2 and so on. */
static const char *find_free_stem(struct context *cx, const char *stem) {
    for (int number = 1;; number++) {
        const char *tried = context_format(cx, "%s-edited%.0d", stem, number > 1 ? number : 0);
        bool is_taken = false;
        for (const char *const *ending = result_extensions; tried && *ending; ending++) {
            const char *path = context_format(cx, "%s%s", tried, *ending);
            is_taken |= path && os_is_listed(path);
        }
        if (!is_taken)
            return tried;
    }
}

/* Damage cannot be told from a user's work, and the files mean something only together. */
static enum status move_aside(struct context *cx, const struct job *job) {
    const char *stem = find_free_stem(cx, job->stem);
    for (size_t i = 0; i < sizeof stem_keys / sizeof *stem_keys; i++) {
        const char *path = path_by_stem(job, stem_keys[i]);
        if (replacing_is_harmless(path))
            continue;
        const char *kept = stem ? context_format(cx, "%s%s", stem, strrchr(path, '.')) : NULL;
        if (cx->arena.exhausted)
            return FAIL_MEMORY(cx);
        if (!os_rename(path, kept))
            return FAIL(cx, STATUS_OUTPUT, "cannot keep %s as %s: %s", path, kept, strerror(errno));
    }
    context_note(cx, "the earlier results had been edited or damaged, and are kept as %s.*",
                 basename(stem));
    return STATUS_OK;
}

enum status outputs_make_way(struct context *cx, const struct job *job,
                             const struct recording *recording) {
    enum status status = check_replacing(cx, job, recording, false);
    if (status != STATUS_OUTPUT || !job->has_run_before)
        return status;
    TRY(check_replacing(cx, job, recording, true));
    return move_aside(cx, job);
}

enum status outputs_check(struct context *cx, const struct job *job,
                          const struct recording *recording) {
    TRY(check_paths(cx, job));
    enum status status = check_replacing(cx, job, recording, job->has_run_before);
    if (status != STATUS_OUTPUT || !job->force)
        return status;
    context_log(cx, "--force replaces files under %s that are not this recording's results",
                job->stem);
    return STATUS_OK;
}

/* A script must not fail over a file that it never asked for. */
static bool may_write_maps(const struct job *job, const char *path, bool are_own) {
    struct context quiet = {0};
    struct job trial = *job;
    trial.mixing_file = path;
    bool may = (are_own || !os_is_listed(path)) && !is_device_or_pipe(job->weights_out_file) &&
               check_paths(&quiet, &trial) == STATUS_OK;
    context_release(&quiet);
    return may;
}

const char *outputs_place_maps(struct context *cx, const struct job *job,
                               const struct fit *result) {
    double error = cudaica_number(result->all, "pseudo_inverse_error");
    bool pinv_is_wrong = error > MAP_ERROR_LIMIT;
    const char *path = job->mixing_file;
    if (!path && (path = path_with_extension(cx, job->weights_out_file, ".winv"))) {
        bool are_own = replacing_finds_own_maps(path, job->weights_out_file, job->sphere_file);
        bool is_wanted = are_own || pinv_is_wrong || job->report_file;
        path = is_wanted && may_write_maps(job, path, are_own) ? path : NULL;
    }
    if (pinv_is_wrong)
        context_say(cx, job->mixing_file ? MESSAGE_NOTE : MESSAGE_WARNING,
                    "the channels differ so much in scale that pinv(weights * sphere) is not the "
                    "components' maps: it rebuilds a channel with an error of %.2g times its size; "
                    "%s%s",
                    error, path ? "take the maps from " : "write the maps with ",
                    path && !job->mixing_file ? path : "MixingFile");
    return path;
}
