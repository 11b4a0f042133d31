#include "formats/paths.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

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
    struct stat entry;
    return lstat(path, &entry) == 0;
}

bool paths_are_one_file(const char *one, const char *other) {
    struct stat a, b;
    return one && other && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
