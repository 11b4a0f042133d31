/* Stands in for set_writer.c in a build without matio. */
#include "formats/eeglab/set_writer.h"

enum status set_check_can_write(struct context *cx, const char *path) {
    return FAIL(cx, STATUS_OUTPUT,
                "cannot write the EEGLAB set %s: this cudaica was built without matio; install it "
                "(on Debian and Ubuntu: libmatio-dev) and build again, or write an .fdt",
                path);
}

bool set_can_hold(const struct input *input, size_t element_bytes) {
    (void)input;
    (void)element_bytes;
    return false;
}

enum status set_write(struct context *cx, const struct set_contents *contents,
                      struct staged_file *file) {
    (void)contents;
    return set_check_can_write(cx, file->path);
}
