/* EEGLAB's sets as a row of the table of readers, with or without matio. */
#include "formats/reader.h"

#include "formats/eeglab/eeglab_set.h"

#include <string.h>
#include <strings.h>

static bool claims(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".set") == 0;
}

static enum status describe(struct context *cx, const struct declaration *declared,
                            struct recording *recording) {
    return set_describe(cx, declared->path, recording);
}

static enum status read_samples(struct context *cx, struct recording *recording) {
    if (recording->input.layout != LAYOUT_IN_SET)
        return reader_read_floats(cx, recording);
    TRY(set_read_samples(cx, recording, &recording->allocation));
    recording->values = recording->allocation;
    if (recording->used)
        reader_keep_used(recording, recording->values, recording->samples, recording->values);
    return STATUS_OK;
}

const struct reader set_reader = {
    .name = "set",
    .describes_itself = true,
    .claims = claims,
    .describe = describe,
    .read = read_samples,
    .usual_companion = set_usual_companion,
};
