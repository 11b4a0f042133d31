/* EEGLAB's sets as a row of the table of readers, with or without matio. */
#include "formats/reader.h"

#include "formats/eeglab/eeglab_set.h"

static bool claims(const char *path) {
    return path_has_extension(path, ".set");
}

static enum status describe(struct context *cx, const struct declaration *declared,
                            struct recording *recording) {
    return set_describe(cx, declared->path, recording);
}

static void list_companions(struct context *cx, const char *path, struct paths *paths) {
    paths_add(cx, paths, set_usual_companion(cx, path));
}

const struct reader set_reader = {
    .name = "set",
    .describes_itself = true,
    .claims = claims,
    .describe = describe,
    .list_companions = list_companions,
};
