#include "compare/side.h"

#include "base/linalg.h"
#include "base/os/files.h"
#include "formats/raw_file.h"
#include "formats/result_files.h"

#include <inttypes.h>
#include <string.h>

/* A BIDS sidecar has a report's name too. */
static json_t *load_our_report(const char *path) {
    json_t *report = json_load_file(path, 0, NULL);
    const char *program = json_string_value(json_object_get(report, "program"));
    if (program && strcmp(program, PACKAGE_NAME) == 0)
        return report;
    json_decref(report);
    return NULL;
}

enum status side_find(struct context *cx, const char *name, struct side *side) {
    const char *stem = result_stem(cx, name), *comma = strrchr(name, ',');
    if (!stem)
        return FAIL_MEMORY(cx);
    side->weights_file = context_format(cx, "%s.wts", stem);
    side->sphere_file = context_format(cx, "%s.sph", stem);
    side->report_file = context_format(cx, "%s.json", stem);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (comma && !os_exists(side->weights_file) && os_exists(comma + 1)) {
        side->weights_file = context_format(cx, "%.*s", (int)(comma - name), name);
        side->sphere_file = comma + 1;
        side->report_file = NULL;
    }
    int64_t bytes;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(raw_file_size(cx, "the weights", side->weights_file, &bytes));
    TRY(raw_file_size(cx, "the sphere", side->sphere_file, &bytes));
    side->report = side->report_file ? load_our_report(side->report_file) : NULL;
    return STATUS_OK;
}

enum status side_read(struct context *cx, int64_t channels, struct side *side) {
    int64_t weights_bytes, sphere_bytes, square = channels * channels;
    TRY(raw_file_size(cx, "the weights", side->weights_file, &weights_bytes));
    TRY(raw_file_size(cx, "the sphere", side->sphere_file, &sphere_bytes));
    if (sphere_bytes != 4 * square && sphere_bytes != 8 * square)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, but a sphere for these %" PRId64
                    " channels takes %" PRId64 " as float32 or %" PRId64
                    " as float64; name the channels that were decomposed with --channels",
                    side->sphere_file, sphere_bytes, channels, 4 * square, 8 * square);
    int64_t row_bytes = sphere_bytes / channels, n = side->components = weights_bytes / row_bytes;
    if (weights_bytes % row_bytes != 0 || n < 1 || n > channels)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, which are not 1 to %" PRId64
                    " components in the type of %s",
                    side->weights_file, weights_bytes, channels, side->sphere_file);
    bool wide = sphere_bytes == 8 * square;
    struct stored_matrix weights = {n, channels, .wide = wide};
    struct stored_matrix sphere = {channels, channels, .wide = wide};
    TRY(result_matrix_read(cx, "the weights", side->weights_file, &weights));
    TRY(result_matrix_read(cx, "the sphere", side->sphere_file, &sphere));
    side->unmixing = context_doubles(cx, n * channels);
    if (!side->unmixing)
        return FAIL_MEMORY(cx);
    TRY(linalg_enter(cx));
    linalg_multiply(side->unmixing, weights.values, sphere.values, n, channels, channels);
    linalg_leave();
    return STATUS_OK;
}
