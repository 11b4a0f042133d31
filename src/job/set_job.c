/* The job that an EEGLAB set makes without a script. */
#include "job.h"

#include "keys.h"

#include <jansson.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define SET_EXTENSION ".set"

bool path_is_set(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, SET_EXTENSION) == 0;
}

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

static const char *full_stem(struct context *cx, const char *path, const char *stem) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    int name_length = (int)(strlen(name) - strlen(SET_EXTENSION));
    if (!stem)
        return context_format(cx, "%.*s", (int)(name - path) + name_length, path);
    const char *last = strrchr(stem, '/') ? strrchr(stem, '/') + 1 : stem;
    if (*last && strcmp(last, ".") != 0 && strcmp(last, "..") != 0)
        return stem;
    return context_format(cx, "%s%s%.*s", stem, *last ? "/" : "", name_length, name);
}

enum status job_take_set(struct context *cx, struct job *job, const char *path, const char *stem) {
    static const struct {
        const char *key, *extension;
    } outputs[] = {
        {"WeightsOutFile", "wts"}, {"SphereFile", "sph"}, {"MixingFile", "winv"},
        {"ReportFile", "json"},    {"HtmlFile", "html"},
    };
    if (!path_is_set(path))
        return FAIL(cx, STATUS_SCRIPT, "%s is not an EEGLAB .set file", path);
    if (job->data_file)
        return FAIL(cx, STATUS_SCRIPT, "both %s and DataFile %s name the input", path,
                    job->data_file);
    if (stem && !*stem)
        return FAIL(cx, STATUS_SCRIPT, "the stem of the outputs is empty");
    TRY(key_set(cx, job, key_find("DataFile"), path, GIVEN_AS_OPTION));
    stem = full_stem(cx, path, stem);
    bool names_report = is_given(job, key_find("ReportFile"));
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
