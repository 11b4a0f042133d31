#include "formats/result_files.h"

#include "base/os/files.h"
#include "formats/raw_file.h"
#include "formats/recording.h"

#include <math.h>
#include <string.h>
#include <strings.h>

const char *const result_extensions[] = {".wts", ".sph", ".winv", ".json", ".html", NULL};

const char *result_stem(struct context *cx, const char *name) {
    const char *dot = strrchr(name, '.'), *report = context_format(cx, "%s.json", name);
    if (!dot || !report || os_exists(report))
        return name;
    bool is_known = recording_describes_itself(name) || !dot[1]; /* a shell completes to "s01." */
    for (const char *const *extension = result_extensions; *extension; extension++)
        is_known |= strcasecmp(dot, *extension) == 0;
    return is_known ? context_format(cx, "%.*s", (int)(dot - name), name) : name;
}

enum status result_matrix_read(struct context *cx, const char *role, const char *path,
                               struct stored_matrix *matrix) {
    int64_t rows = matrix->rows, count = rows * matrix->columns;
    int64_t bytes = count * (matrix->wide ? 8 : 4);
    void *stored = context_alloc(cx, bytes, 1);
    matrix->stored = stored;
    matrix->values = context_doubles(cx, count);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, role, path, 0, bytes, stored));
    for (int64_t at = 0; at < count; at++) {
        double value = matrix->wide ? ((double *)stored)[at] : ((float *)stored)[at];
        if (!isfinite(value))
            return FAIL(cx, STATUS_DATA, "%s holds values that are not finite", path);
        matrix->values[at % rows * matrix->columns + at / rows] = value;
    }
    return STATUS_OK;
}
