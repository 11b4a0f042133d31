#include "results/results.h"

#include "base/linalg.h"
#include "base/os/files.h"
#include "cudaica.h"
#include "formats/raw_file.h"
#include "results/maps.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

const char *const result_extensions[] = {".wts", ".sph", ".winv", ".json", ".html", NULL};

const char *results_stem(struct context *cx, const char *name) {
    const char *dot = strrchr(name, '.'), *report = context_format(cx, "%s.json", name);
    if (!dot || !report || os_exists(report))
        return name;
    bool is_known = recording_describes_itself(name) || !dot[1]; /* a shell completes to "s01." */
    for (const char *const *extension = result_extensions; *extension; extension++)
        is_known |= strcasecmp(dot, *extension) == 0;
    return is_known ? context_format(cx, "%.*s", (int)(dot - name), name) : name;
}

const char *checksum_text(struct context *cx, uint32_t checksum) {
    const char *text = context_format(cx, "crc32:%08" PRIx32, checksum);
    return text ? text : "";
}

enum status results_fail_mixed(struct context *cx, const struct results *results) {
    return FAIL(cx, STATUS_DATA,
                "%s and %s are not the weights and sphere of the report %s: the files are from "
                "different jobs",
                results->weights_file, results->sphere_file, results->report_file);
}

struct matrix_file {
    const char *role, *path;
    int64_t rows, columns;
};

/* Goes on from `*checksum` with the file's bytes. */
static enum status read_matrix(struct context *cx, struct matrix_file file, bool wide,
                               uLong *checksum, double **matrix) {
    int64_t count = file.rows * file.columns, expected = count * (wide ? 8 : 4), bytes;
    TRY(raw_file_size(cx, file.role, file.path, &bytes));
    if (bytes != expected)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, but %" PRId64 " x %" PRId64 " values take %" PRId64
                    ": it is cut short, or the files are from different jobs",
                    file.path, bytes, file.rows, file.columns, expected);
    void *stored = context_alloc(cx, bytes, 1);
    *matrix = context_doubles(cx, count);
    if (!stored || !*matrix)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, file.role, file.path, 0, bytes, stored));
    *checksum = crc32_z(*checksum, stored, (size_t)bytes);
    for (int64_t at = 0; at < count; at++) {
        double value = wide ? ((double *)stored)[at] : ((float *)stored)[at];
        if (!isfinite(value))
            return FAIL(cx, STATUS_DATA, "%s holds values that are not finite", file.path);
        (*matrix)[at % file.rows * file.columns + at / file.rows] = value;
    }
    return STATUS_OK;
}

enum status results_read_unmixing(struct context *cx, struct results *results) {
    int64_t n = results->components, c = results->channels;
    uLong crc = 0;
    TRY(read_matrix(cx, (struct matrix_file){"the weights", results->weights_file, n, c},
                    results->wide, &crc, &results->weights));
    TRY(read_matrix(cx, (struct matrix_file){"the sphere", results->sphere_file, c, c},
                    results->wide, &crc, &results->sphere));
    const char *checksum = checksum_text(cx, (uint32_t)crc);
    results->unmixing = context_doubles(cx, n * c);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (results->checksum && strcmp(results->checksum, checksum) != 0)
        return results_fail_mixed(cx, results);
    linalg_multiply(results->unmixing, results->weights, results->sphere, n, c, c);
    return STATUS_OK;
}

enum status results_read_maps(struct context *cx, const char *path, struct results *results) {
    const struct matrix_file file = {"the maps", path, results->channels, results->components};
    uLong unused = 0;
    TRY(read_matrix(cx, file, results->wide, &unused, &results->maps));
    return maps_check_stored(cx, path, results);
}

enum status results_load(struct context *cx, const char *name, struct results *results) {
    const char *stem = results_stem(cx, name);
    const char *report = stem ? context_format(cx, "%s.json", stem) : NULL;
    if (!report)
        return FAIL_MEMORY(cx);
    TRY(results_load_report(cx, report, results));
    return results_load_matrices(cx, stem, results);
}

enum status results_load_matrices(struct context *cx, const char *stem, struct results *results) {
    const char *maps = context_format(cx, "%s.winv", stem);
    results->stem = stem;
    results->weights_file = context_format(cx, "%s.wts", stem);
    results->sphere_file = context_format(cx, "%s.sph", stem);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(results_read_unmixing(cx, results));
    /* A .winv beside the results of a job that wrote none is some other job's. */
    if (results_setting(results, "MixingFile") && os_exists(maps))
        return results_read_maps(cx, maps, results);
    return maps_invert_square(cx, results);
}

/* No square is twice another, so the sphere's size tells both the channels and the type. */
enum status results_load_pair(struct context *cx, const char *weights, const char *sphere,
                              struct results *results) {
    int64_t weights_bytes, sphere_bytes;
    TRY(raw_file_size(cx, "the weights", weights, &weights_bytes));
    TRY(raw_file_size(cx, "the sphere", sphere, &sphere_bytes));
    int64_t if_wide = llround(sqrt((double)sphere_bytes / 8));
    bool wide = 8 * if_wide * if_wide == sphere_bytes;
    int64_t c = wide ? if_wide : llround(sqrt((double)sphere_bytes / 4));
    int64_t row_bytes = c * (wide ? 8 : 4);
    if (c < 1 || c > CUDAICA_MAX_CHANNELS || c * row_bytes != sphere_bytes)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, which are no square matrix of float32 or float64",
                    sphere, sphere_bytes);
    int64_t n = weights_bytes / row_bytes;
    if (n < 1 || n > c || n * row_bytes != weights_bytes)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, which are not 1 to %" PRId64
                    " components in the type of %s",
                    weights, weights_bytes, c, sphere);
    *results = (struct results){.stem = weights,
                                .weights_file = weights,
                                .sphere_file = sphere,
                                .components = n,
                                .channels = c,
                                .wide = wide};
    return results_read_unmixing(cx, results);
}

enum status results_check_use(struct context *cx, const struct results *results, const char *id,
                              bool force) {
    const char *colon = results->checksum ? strchr(results->checksum, ':') : NULL;
    if (id && (!colon || strcasecmp(colon + 1, id) != 0))
        return FAIL(cx, STATUS_DATA,
                    "%s no longer holds the result %s that this command was made for, so its "
                    "component numbers mean something else now; take the command from the new "
                    "page, %s.html",
                    results->stem, id, results->stem);
    if (results->is_poor && !force)
        return FAIL(cx, STATUS_DATA,
                    "the verdict on %s is 'poor', so its components may each hold both brain and "
                    "artefact; its page says why. Decompose it again, or add --force",
                    results->stem);
    if (results->is_poor)
        context_warn(cx, "the verdict on %s is 'poor'", results->stem);
    return STATUS_OK;
}
