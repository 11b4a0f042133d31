/* The file beside a set that holds its samples. The name stored in the set is often stale. */
#include "eeglab_set.h"

#include "raw_file.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char *extension_of(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot : "";
}

/* The set may have been saved on Windows. */
static const char *without_folders(const char *name) {
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == '\\')
            name = at + 1;
    return name;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

static enum status locate(struct context *cx, const char *path, const char *name,
                          bool own_name_first, const char **found) {
    const char *slash = strrchr(path, '/');
    int folder = slash ? (int)(slash - path) + 1 : 0, stem = (int)(extension_of(path) - path);
    const char *stored = context_format(cx, "%.*s%s", folder, path, name);
    const char *own = context_format(cx, "%.*s%s", stem, path, extension_of(name));
    const char *own_fdt = context_format(cx, "%.*s.fdt", stem, path);
    if (cx->exhausted)
        return FAIL_MEMORY(cx);
    if (!exists(own))
        own = own_fdt;

    if (exists(own) && exists(stored)) {
        *found = own_name_first ? own : stored;
        if (strcmp(own, stored) != 0)
            context_warn(cx, "both %s and %s could hold the samples of %s; like EEGLAB, using %s",
                         stored, own, path, *found);
    } else if (exists(own) || exists(stored)) {
        *found = exists(own) ? own : stored;
    } else if (exists(name)) {
        *found = name;
        context_warn(cx, "%s is not beside the set %s; using the one in the working directory",
                     name, path);
    } else {
        bool one_name = strcmp(own, stored) == 0;
        return FAIL(cx, STATUS_DATA,
                    "the samples of the set %s are in a separate file, and there is no %s%s%s; "
                    "copy it along with the set",
                    path, stored, one_name ? "" : " or ", one_name ? "" : own);
    }
    return STATUS_OK;
}

enum status set_find_companion(struct context *cx, const char *path, const char *stored,
                               bool own_name_first, struct input *input) {
    const char *name = without_folders(stored), *extension = extension_of(name);
    if (strcasecmp(extension, ".fdt") != 0 && strcasecmp(extension, ".dat") != 0)
        return FAIL(cx, STATUS_DATA,
                    "the set %s keeps its samples in '%.200s', which is no .fdt or .dat file; load "
                    "the set in EEGLAB and save it again",
                    path, stored);
    TRY(locate(cx, path, name, own_name_first, &input->samples_file));
    bool legacy = strcasecmp(extension_of(input->samples_file), ".dat") == 0;
    input->layout = legacy ? LAYOUT_BY_CHANNEL : LAYOUT_BY_SAMPLE;

    int64_t bytes, samples = input->frames * input->epochs;
    int64_t declared = input->channels * samples * (int64_t)sizeof(float);
    TRY(raw_file_size(cx, "the set's samples file", input->samples_file, &bytes));
    if (bytes != declared)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, but the %" PRId64 " channels x %" PRId64
                    " samples of %s take %" PRId64 "; it is cut short or belongs to another set",
                    input->samples_file, bytes, input->channels, samples, path, declared);
    return STATUS_OK;
}
