#include "formats/paths.h"

#include "base/os/files.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

void paths_add(struct context *cx, struct paths *paths, const char *path) {
    int64_t count = paths->count;
    if (!path)
        return;
    if ((count & (count - 1)) == 0) { /* the room doubles at each power of two */
        const char **roomier = context_alloc(cx, count ? 2 * count : 1, sizeof(char *));
        if (!roomier)
            return;
        for (int64_t i = 0; i < count; i++)
            roomier[i] = paths->items[i];
        paths->items = roomier;
    }
    paths->items[paths->count++] = path;
}

static const char *extension_of(const char *path) {
    const char *dot = strrchr(basename(path), '.');
    return dot ? dot : path + strlen(path);
}

bool path_has_extension(const char *path, const char *extension) {
    return strcasecmp(extension_of(path), extension) == 0;
}

const char *path_with_extension(struct context *cx, const char *path, const char *extension) {
    return context_format(cx, "%.*s%s", (int)(extension_of(path) - path), path, extension);
}

const char *path_beside(struct context *cx, const char *path, const char *name) {
    for (const char *at = name; *at; at++)
        if (*at == '/' || *at == '\\')
            name = at + 1;
    return context_format(cx, "%.*s%s", (int)(basename(path) - path), path, name);
}

bool path_is_listed(const char *path) {
    return os_is_listed(path);
}

bool paths_are_one_file(const char *one, const char *other) {
    if (!one || !other)
        return false;
    struct os_facts a = os_facts_of(one), b = os_facts_of(other);
    return a.kind != OS_MISSING && b.kind != OS_MISSING && a.volume == b.volume &&
           a.number == b.number;
}

enum status path_make_folders(struct context *cx, const char *path) {
    for (size_t end = os_root_length(path) + 1; path + end < basename(path); end++) {
        const char *folder =
            os_is_separator(path[end]) ? context_format(cx, "%.*s", (int)end, path) : NULL;
        if (folder && !os_exists(folder) && !os_make_folder(folder) && errno != EEXIST)
            return FAIL(cx, STATUS_OUTPUT, "cannot make the folder %s for %s: %s", folder, path,
                        strerror(errno));
    }
    return STATUS_OK;
}
