/* The file beside a set that holds its samples. The name stored in the set is often stale. */
#include "formats/eeglab/eeglab_set.h"

#include "base/os/files.h"

#include <string.h>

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
    return os_exists(path);
}

const char *set_usual_companion(struct context *cx, const char *path) {
    return path_with_extension(cx, path, ".fdt");
}

static enum status locate(struct context *cx, const char *path, const char *name,
                          bool own_name_first, const char **found) {
    int folder = (int)(basename(path) - path);
    bool named = *extension_of(name) && !path_has_extension(name, ".set");
    const char *usual = set_usual_companion(cx, path);
    const char *stored = named ? context_format(cx, "%.*s%s", folder, path, name) : usual;
    const char *own = named ? path_with_extension(cx, path, extension_of(name)) : usual;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (!path_is_listed(own))
        own = usual;

    if (path_is_listed(own) && exists(stored)) {
        *found = own_name_first ? own : stored;
        if (strcmp(own, stored) != 0)
            context_warn(cx, "both %s and %s could hold the samples of %s; like EEGLAB, using %s",
                         stored, own, path, *found);
    } else if (path_is_listed(own) || path_is_listed(stored)) {
        *found = path_is_listed(own) ? own : stored;
    } else if (named && exists(name)) {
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
    TRY(locate(cx, path, without_folders(stored), own_name_first, &input->samples_file));
    input->layout =
        path_has_extension(input->samples_file, ".dat") ? LAYOUT_BY_CHANNEL : LAYOUT_BY_SAMPLE;
    return STATUS_OK;
}
