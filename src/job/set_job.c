/* The job that an EEGLAB set makes without a script. */
#include "job/job.h"

#include "job/keys.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

static bool is_given(const struct job *job, const struct key *key) {
    return job->given[key - job_keys] != NOT_GIVEN;
}

/* In a BIDS dataset, STEM.json beside the set is the recording's own description. */
static enum status check_is_no_sidecar(struct context *cx, const char *path) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
        return STATUS_OK;
    json_t *root = json_load_file(path, 0, NULL);
    const char *program = json_string_value(json_object_get(root, "program"));
    bool ours = program && strcmp(program, PACKAGE_NAME) == 0;
    json_decref(root);
    if (!ours)
        return FAIL(cx, STATUS_OUTPUT,
                    "the report would overwrite %s, which is not one of cudaica's (a BIDS sidecar, "
                    "perhaps); name the outputs with -o STEM",
                    path);
    return STATUS_OK;
}

enum status job_check_namesake(struct context *cx, const struct job *job) {
    struct stat file, own, other;
    if (!job->spares_namesakes || stat(job->weights_out_file, &file) != 0 ||
        stat(job->report_file, &file) != 0 || !S_ISREG(file.st_mode))
        return STATUS_OK;
    json_t *report = json_load_file(job->report_file, 0, NULL);
    const char *source =
        json_string_value(json_object_get(json_object_get(report, "settings"), "DataFile"));
    enum status status = STATUS_OK;
    if (source && stat(source, &other) == 0 && stat(job->data_file, &own) == 0 &&
        (own.st_dev != other.st_dev || own.st_ino != other.st_ino))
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

static const char *full_stem(struct context *cx, const char *path, const char *stem) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    int name_length = (int)(strrchr(name, '.') - name);
    if (!stem)
        return context_format(cx, "%.*s", (int)(name - path) + name_length, path);
    if (!is_folder(stem))
        return stem;
    return context_format(cx, "%s%s%.*s", stem, *basename(stem) ? "/" : "", name_length, name);
}

enum status job_take_set(struct context *cx, struct job *job, const char *path, const char *stem) {
    static const struct {
        const char *key, *extension;
    } outputs[] = {
        {"WeightsOutFile", "wts"}, {"SphereFile", "sph"}, {"MixingFile", "winv"},
        {"ReportFile", "json"},    {"HtmlFile", "html"},
    };
    if (!recording_describes_itself(path))
        return FAIL(cx, STATUS_SCRIPT, "%s is not an EEGLAB .set file", path);
    if (job->data_file)
        return FAIL(cx, STATUS_SCRIPT, "both %s and DataFile %s name the input", path,
                    job->data_file);
    if (stem && !*stem)
        return FAIL(cx, STATUS_SCRIPT, "the stem of the outputs is empty");
    TRY(key_set(cx, job, key_find("DataFile"), path, GIVEN_AS_OPTION));
    bool names_report = is_given(job, key_find("ReportFile"));
    job->spares_namesakes =
        stem && is_folder(stem) && !names_report && !is_given(job, key_find("WeightsOutFile"));
    stem = full_stem(cx, path, stem);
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
