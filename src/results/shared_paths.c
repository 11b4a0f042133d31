#include "results/shared_paths.h"

#include "base/os/files.h"
#include "base/os/process.h"

#include <stdlib.h>
#include <string.h>

/* The real path of the folder in the first `length` bytes, with a final slash; else empty. */
static const char *real_folder(struct context *cx, const char *path, size_t length) {
    char real[PATH_MAX];
    const char *folder = context_format(cx, "%.*s%s.", (int)length, path,
                                        length && !os_is_separator(path[length - 1]) ? "/" : "");
    if (!folder || !os_real_path(folder, real))
        return "";
    folder = context_format(cx, "%s%s", real, *basename(real) ? "/" : "");
    return folder ? folder : "";
}

static const char *folder_of(struct context *cx, const char *path) {
    return real_folder(cx, path, (size_t)(basename(path) - path));
}

static bool holds(const char *folder, const char *inner) {
    return *folder && strncmp(folder, inner, strlen(folder)) == 0;
}

/* A "../" for each folder in `way`, before `rest`. */
static const char *climb(struct context *cx, const char *way, const char *rest) {
    for (const char *at = way; *at && rest; at++)
        if (*at == '/')
            rest = context_format(cx, "../%s", rest);
    return rest;
}

static const char *replace_first(struct context *cx, const char *text, const char *old,
                                 const char *new) {
    const char *found = text && old ? strstr(text, old) : NULL;
    return found
               ? context_format(cx, "%.*s%s%s", (int)(found - text), text, new, found + strlen(old))
               : text;
}

static const char *user_folder(struct context *cx) {
    const char *user = getenv(OS_USER_VARIABLE);
    return user && *user ? context_format(cx, "/%s/", user) : NULL;
}

/* It goes up the path as typed until it meets the start's own line, so links below that stay. */
const char *path_shared(struct context *cx, const char *from, const char *path) {
    const char *start = folder_of(cx, from), *home = getenv(OS_HOME_VARIABLE);
    home = home && *home ? real_folder(cx, home, strlen(home)) : "";
    char *whole = context_format(cx, "%s%s", os_root_length(path) ? "" : folder_of(cx, ""), path);
    if (!whole)
        return NULL;
    for (char *at = whole; *at; at++) /* so that a report from Windows serves on Linux */
        if (os_is_separator(*at))
            *at = '/';
    for (size_t length = strlen(whole); length > 0; length--) {
        const char *rest = whole + length;
        const char *folder = os_is_separator(rest[-1]) ? real_folder(cx, whole, length) : "";
        if (holds(folder, start) && strlen(folder) == strlen(start))
            return context_format(cx, "%s%s", holds(HOME_MARK, rest) ? "./" : "", rest);
        if (holds(folder, start))
            return replace_first(cx, climb(cx, start + strlen(folder), rest), user_folder(cx),
                                 USER_MARK);
        if (*folder && strcmp(folder, home) == 0)
            return context_format(cx, HOME_MARK "%s", rest);
    }
    return basename(path); /* it is on another drive */
}

/* The deepest folder that exists on the absolute path with which the text begins; else null. */
static const char *leading_folder(struct context *cx, const char *text) {
    const char *deepest = NULL;
    for (size_t end = os_root_length(text); end > 0 && text[end]; end++) {
        if (!os_is_separator(text[end]))
            continue;
        const char *folder = context_format(cx, "%.*s", (int)end + 1, text);
        if (!folder || os_facts_of(folder).kind != OS_FOLDER)
            break;
        deepest = folder;
    }
    return deepest && strcmp(deepest, "/dev/") != 0 ? deepest : NULL;
}

const char *text_shared(struct context *cx, const char *from, const char *text) {
    for (size_t at = 0; text && text[at]; at++) {
        bool starts_word = at == 0 || strchr(" '\"(=", text[at - 1]);
        const char *folder = starts_word ? leading_folder(cx, text + at) : NULL;
        const char *shared = folder ? path_shared(cx, from, folder) : NULL;
        if (shared)
            text =
                context_format(cx, "%.*s%s%s", (int)at, text, shared, text + at + strlen(folder));
        if (text && !text[at])
            break;
    }
    return text;
}

bool path_is_below_here(struct context *cx, const char *path) {
    const char *here = folder_of(cx, ""), *home = getenv(OS_HOME_VARIABLE);
    home = home && *home ? real_folder(cx, home, strlen(home)) : "";
    bool is_above_home = holds(here, home) && strlen(here) < strlen(home);
    return strlen(here) > os_root_length(here) && !is_above_home &&
           holds(here, folder_of(cx, path));
}

const char *path_from_report(struct context *cx, const char *report, const char *own_name,
                             const char *path) {
    const char *home = getenv(OS_HOME_VARIABLE), *user = user_folder(cx);
    if (os_root_length(path))
        return path;
    if (home && holds(HOME_MARK, path))
        return context_format(cx, "%s%s", home, path + 1);
    while (holds("./", own_name))
        own_name += 2;
    if (user && holds("../", path))
        path = replace_first(cx, path, USER_MARK, user);
    path = climb(cx, os_root_length(own_name) ? "" : own_name, path);
    return path ? context_format(cx, "%.*s%s", (int)(basename(report) - report), report, path)
                : NULL;
}
