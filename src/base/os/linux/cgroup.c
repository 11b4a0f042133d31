#include "base/os/linux/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_own(const char *root, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc/self/%s", root, name);
    return fopen(path, "re");
}

/* `list` is separated by commas, and is consumed. */
static bool lists(char *list, const char *name) {
    while (list)
        if (strcmp(strsep(&list, ","), name) == 0)
            return true;
    return false;
}

/* Lines are "number:controllers:path". Version 2 names no controller, and has those that no
 * version 1 hierarchy took. Returns the version, or 0. */
static int find_path(const char *root, const char *controller, char path[PATH_MAX]) {
    FILE *file = open_own(root, "cgroup");
    if (!file)
        return 0;
    char line[PATH_MAX];
    int version = 0;
    while (version != 1 && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        bool unified = !*controllers;
        if (unified || lists(controllers, controller)) {
            version = unified ? 2 : 1;
            snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
        }
    }
    fclose(file);
    return version;
}

/* What follows `top` in `path`, or null if `path` lies elsewhere. */
static const char *path_below(const char *top, const char *path) {
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(path, top, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length;
}

/* A line of mountinfo, as proc(5) gives it. A container mounts only its own part of a hierarchy. */
static bool place_in_mount(const char *line, const char *root, const char *controller,
                           const char *path, struct cgroup *group) {
    char top[1024], mount_point[1024], type[32], options[256];
    const char *tail = strstr(line, " - ");
    if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", top, mount_point) != 2 ||
        sscanf(tail, " - %31s %*s %255s", type, options) != 2)
        return false;
    bool holds_controller = group->version == 2
                                ? strcmp(type, "cgroup2") == 0
                                : strcmp(type, "cgroup") == 0 && lists(options, controller);
    const char *below = holds_controller ? path_below(top, path) : NULL;
    group->mount_length = strlen(root) + strlen(mount_point);
    return below &&
           snprintf(group->folder, PATH_MAX, "%s%s%s", root, mount_point, below) < PATH_MAX;
}

bool cgroup_find(const char *root, const char *controller, struct cgroup *group) {
    char path[PATH_MAX], *line = NULL;
    group->version = find_path(root, controller, path);
    FILE *mounts = group->version ? open_own(root, "mountinfo") : NULL;
    if (!mounts)
        return false;
    size_t room = 0;
    bool found = false;
    while (!found && getline(&line, &room, mounts) > 0)
        found = place_in_mount(line, root, controller, path, group);
    free(line);
    fclose(mounts);
    return found;
}

bool cgroup_ascend(struct cgroup *group) {
    char *slash = strrchr(group->folder + group->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}
