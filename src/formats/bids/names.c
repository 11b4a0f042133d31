#include "formats/bids/names.h"

#include "base/os/files.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { MOST_LEVELS = 4 }; /* the data type's folder, the session's, the subject's and the root */

static const char *next_part(const char *part) {
    part = strchr(part, '_');
    return part ? part + 1 : NULL;
}

const char *bids_suffix(const char *recording) {
    static const char *const suffixes[] = {"eeg", "ieeg", "meg"};
    const char *part = basename(recording);
    if (strncmp(part, "sub-", 4) != 0)
        return NULL;
    for (; next_part(part); part = next_part(part))
        if (strcspn(part, "-") > strcspn(part, "_"))
            return NULL;
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++)
        if (strncmp(part, suffixes[i], strlen(suffixes[i])) == 0 &&
            part + strlen(suffixes[i]) == strrchr(part, '.'))
            return suffixes[i];
    return NULL;
}

const char *bids_entity(struct context *cx, const char *path, const char *key) {
    size_t length = strlen(key);
    for (const char *part = basename(path); part; part = next_part(part))
        if (strncmp(part, key, length) == 0 && part[length] == '-')
            return context_format(cx, "%.*s", (int)strcspn(part + length + 1, "_."),
                                  part + length + 1);
    return NULL;
}

const char *bids_sidecar_path(struct context *cx, const char *recording, const char *ending) {
    const char *stem = path_with_extension(cx, recording, "");
    if (!stem)
        return NULL;
    int length = (int)(bids_suffix(recording) ? strrchr(stem, '_') - stem : (int)strlen(stem));
    return context_format(cx, "%.*s_%s", length, stem, ending);
}

/* A part that is no entity counts only in its own place: s01_channels.tsv is for s01_rest.edf, but
 * clean_channels.tsv is not for s02_clean.edf. */
static bool has_part(const char *stem, const char *part, size_t length, ptrdiff_t place) {
    for (const char *at = stem; at; at = next_part(at))
        if (strncmp(at, part, length) == 0 && (!at[length] || at[length] == '_') &&
            (at - stem == place || memchr(part, '-', length)))
            return true;
    return false;
}

/* A sidecar applies if the recording's name has each part of its name, as sub-01 and task-rest,
 * but for the space of its coordinates. Returns how many those are, or -1. */
static int parts_shared(const char *name, const char *stem, const char *ending) {
    const char *sidecar = name;
    int count = 0;
    for (const char *end; (end = strchr(sidecar, '_')); sidecar = end + 1)
        if (has_part(stem, sidecar, (size_t)(end - sidecar), sidecar - name))
            count++;
        else if (strncmp(sidecar, "space-", strlen("space-")) != 0)
            return -1;
    bool applies = strcasecmp(sidecar, ending) == 0 && (count > 0 || strncmp(stem, "sub-", 4) == 0);
    return applies ? count : -1;
}

static const char *find_in(struct context *cx, const char *folder, const char *stem,
                           const char *ending) {
    struct os_listing *listing = os_list(*folder ? folder : ".");
    const char *best = NULL;
    int most = -1;
    for (const char *name; (name = os_next_name(listing));) {
        int count = parts_shared(name, stem, ending);
        if (count > most || (best && count == most && strcmp(name, basename(best)) < 0)) {
            most = count;
            best = context_format(cx, "%s%s", folder, name);
        }
    }
    os_end_listing(listing);
    return best;
}

static bool is_below_root(const char *folder) {
    static const char *const names[] = {"eeg", "ieeg", "meg", "ses-*", "sub-*"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (fnmatch(names[i], basename(folder), 0) == 0)
            return true;
    return false;
}

/* Only the folder's links are followed: in DataLad the file is a link too. */
struct paths bids_find_all(struct context *cx, const char *recording, const char *ending) {
    const char *stem = path_with_extension(cx, basename(recording), "");
    const char *folder = path_beside(cx, recording, "");
    struct paths found = {0};
    char real[PATH_MAX];
    if (!stem || !folder)
        return found;
    paths_add(cx, &found, find_in(cx, folder, stem, ending));
    if (!os_real_path(*folder ? folder : ".", real))
        return found;
    for (int level = 1; level < MOST_LEVELS && is_below_root(real); level++) {
        *strrchr(real, '/') = '\0';
        folder = context_format(cx, "%s/", real);
        paths_add(cx, &found, folder ? find_in(cx, folder, stem, ending) : NULL);
    }
    return found;
}

const char *bids_find(struct context *cx, const char *recording, const char *ending) {
    struct paths found = bids_find_all(cx, recording, ending);
    return found.count > 0 ? found.items[0] : NULL;
}
