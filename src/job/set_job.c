/* The job that recordings make without a script. */
#include "job/job.h"

#include "base/os/files.h"
#include "job/keys.h"

#include <fnmatch.h>
#include <jansson.h>
#include <string.h>

static bool is_given(const struct job *job, const struct key *key) {
    return job->given[key - job_keys] != NOT_GIVEN;
}

static bool is_anothers_file(const char *path) {
    struct os_facts file = os_facts_of(path);
    if (file.kind != OS_FILE || file.bytes == 0)
        return false;
    json_t *root = json_load_file(path, 0, NULL);
    const char *program = json_string_value(json_object_get(root, "program"));
    bool ours = program && strcmp(program, PACKAGE_NAME) == 0;
    json_decref(root);
    return !ours;
}

/* In a BIDS dataset, STEM.json beside the recording is its own description. */
static enum status check_is_no_sidecar(struct context *cx, const char *path) {
    if (is_anothers_file(path))
        return FAIL(cx, STATUS_OUTPUT,
                    "the report would overwrite %s, which is not one of cudaica's (a BIDS sidecar, "
                    "perhaps); name the outputs with -o STEM",
                    path);
    return STATUS_OK;
}

bool job_is_sidecar(const char *path) {
    static const char *const patterns[] = {
        "*_eeg.json",     "*_ieeg.json",      "*_events.json",      "*_events.tsv",
        "*_channels.tsv", "*_electrodes.tsv", "*_coordsystem.json", "*_scans.tsv"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return is_anothers_file(path);
    return false;
}

enum status job_check_namesake(struct context *cx, const struct job *job) {
    if (!job->spares_namesakes || !os_exists(job->weights_out_file) ||
        os_facts_of(job->report_file).kind != OS_FILE)
        return STATUS_OK;
    json_t *report = json_load_file(job->report_file, 0, NULL);
    const char *source =
        json_string_value(json_object_get(json_object_get(report, "settings"), "DataFile"));
    enum status status = STATUS_OK;
    if (source && os_exists(source) && os_exists(job->data_file) &&
        !paths_are_one_file(source, job->data_file))
        status = FAIL(cx, STATUS_OUTPUT,
                      "%s is the result of another recording, %s; give each its own -o, or remove "
                      "that file",
                      job->weights_out_file, source);
    json_decref(report);
    return status;
}

static bool is_folder(const char *stem) {
    const char *last = basename(stem);
    return !*last || strcmp(last, ".") == 0 || strcmp(last, "..") == 0;
}

/* A joint result must not replace the first recording's own. */
static const char *full_stem(struct context *cx, struct paths recordings, const char *stem) {
    const char *own =
        path_with_extension(cx, recordings.items[0], recordings.count > 1 ? "-joined" : "");
    if (!stem || !own)
        return own;
    if (!is_folder(stem))
        return stem;
    return context_format(cx, "%s%s%s", stem, *basename(stem) ? "/" : "", basename(own));
}

enum status job_take_recordings(struct context *cx, struct job *job, struct paths recordings,
                                const char *stem) {
    static const struct {
        const char *key, *extension;
    } outputs[] = {
        {"WeightsOutFile", "wts"}, {"SphereFile", "sph"}, {"MixingFile", "winv"},
        {"ReportFile", "json"},    {"HtmlFile", "html"},
    };
    const char *path = recordings.items[0];
    if (job->data_file)
        return FAIL(cx, STATUS_SCRIPT, "both %s and DataFile %s name the input", path,
                    job->data_file);
    if (stem && !*stem)
        return FAIL(cx, STATUS_SCRIPT, "the stem of the outputs is empty");
    TRY(key_set(cx, job, key_find("DataFile"), path, GIVEN_AS_OPTION));
    job->later_runs = (struct paths){recordings.items + 1, recordings.count - 1};
    bool names_report = is_given(job, key_find("ReportFile"));
    job->spares_namesakes =
        stem && is_folder(stem) && !names_report && !is_given(job, key_find("WeightsOutFile"));
    stem = full_stem(cx, recordings, stem);
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        const struct key *key = key_find(outputs[i].key);
        const char *output = stem ? context_format(cx, "%s.%s", stem, outputs[i].extension) : NULL;
        if (!output)
            return FAIL_MEMORY(cx);
        if (!is_given(job, key))
            TRY(key_set(cx, job, key, output, GIVEN_AS_OPTION));
    }
    return names_report ? STATUS_OK : check_is_no_sidecar(cx, job->report_file);
}
