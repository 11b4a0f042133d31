/* Stands in for eeglab_set.c in a build without matio. */
#include "formats/eeglab/eeglab_set.h"

static enum status fail_unreadable(struct context *cx, const char *path) {
    return FAIL(cx, STATUS_DATA,
                "cannot read the EEGLAB set %s: this cudaica was built without matio; install it "
                "(on Debian and Ubuntu: libmatio-dev) and build again, or give the set's .fdt as "
                "DataFile, with chans and frames",
                path);
}

enum status set_describe(struct context *cx, const char *path, struct recording *recording) {
    (void)recording;
    return fail_unreadable(cx, path);
}

enum status set_read_samples(struct context *cx, const struct recording *recording, void **values) {
    (void)values;
    return fail_unreadable(cx, recording->input.samples_file);
}
