#include "apply/results.h"

#include "base/linalg.h"
#include "base/os/files.h"
#include "cudaica.h"
#include "formats/raw_file.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

struct loader {
    struct context *cx;
    struct results *results;
    const json_t *report;
    const char *report_path;
    bool wide;
    uLong checksum; /* of the files read so far */
};

static int64_t integer_at(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

/* Empty for anything but text. */
static const char *copy_text(struct context *cx, const json_t *value) {
    const char *copy =
        context_format(cx, "%s", json_is_string(value) ? json_string_value(value) : "");
    return copy ? copy : "";
}

static bool says(const json_t *object, const char *name, const char *text) {
    const char *value = json_string_value(json_object_get(object, name));
    return value && strcmp(value, text) == 0;
}

/* NaN where the report has none. */
static double *copy_numbers(const struct loader *loader, const char *name, int64_t count) {
    double *numbers = context_doubles(loader->cx, count);
    for (int64_t i = 0; numbers && i < count; i++) {
        const json_t *value = json_array_get(json_object_get(loader->report, name), (size_t)i);
        numbers[i] = json_is_number(value) ? json_number_value(value) : NAN;
    }
    return numbers;
}

static enum status fail_report(const struct loader *loader, const char *field) {
    return FAIL(loader->cx, STATUS_DATA, "the report %s is damaged: its '%s' is missing or wrong",
                loader->report_path, field);
}

enum status results_fail_mixed(struct context *cx, const struct results *results) {
    return FAIL(cx, STATUS_DATA,
                "%s.wts and %s.sph are not the weights and sphere of the report %s.json: the files "
                "are from different jobs",
                results->stem, results->stem, results->stem);
}

static enum status take_input(const struct loader *loader) {
    struct results *results = loader->results;
    const json_t *input = json_object_get(loader->report, "input");
    results->input = (struct input){
        .channels = integer_at(input, "channels"),
        .frames = integer_at(input, "frames"),
        .epochs = integer_at(input, "epochs"),
        .sample_rate = json_number_value(json_object_get(input, "sample_rate")),
    };
    results->input_is_wide = says(input, "datatype", "float64");
    const struct input *shape = &results->input;
    if (shape->channels < 1 || shape->channels > CUDAICA_MAX_CHANNELS || shape->frames < 1 ||
        shape->epochs < 1 || shape->epochs > CUDAICA_MAX_SAMPLES / shape->frames)
        return fail_report(loader, "input");

    const json_t *sources = json_object_get(input, "files");
    paths_add(loader->cx, &results->sources, copy_text(loader->cx, json_object_get(input, "file")));
    for (size_t f = 0; f < json_array_size(sources); f++)
        paths_add(loader->cx, &results->sources, copy_text(loader->cx, json_array_get(sources, f)));

    const json_t *runs = json_object_get(input, "runs");
    bool has_several = json_array_size(runs) > 1;
    results->file_count = has_several ? (int64_t)json_array_size(runs) : 1;
    results->files = context_alloc(loader->cx, results->file_count, sizeof *results->files);
    for (int64_t f = 0; results->files && f < results->file_count; f++) {
        const json_t *file = has_several ? json_array_get(runs, (size_t)f) : input;
        results->files[f] = (struct trained_file){
            copy_text(loader->cx, json_object_get(file, "file")),
            copy_text(loader->cx, json_object_get(file, "checksum")), integer_at(file, "samples")};
    }
    return STATUS_OK;
}

static enum status take_channels(const struct loader *loader) {
    struct context *cx = loader->cx;
    struct results *results = loader->results;
    const json_t *used = json_object_get(loader->report, "channels_used");
    const json_t *labels = json_object_get(loader->report, "channel_labels");
    int64_t c = results->channels = (int64_t)json_array_size(used);
    if (c < 1 || c > results->input.channels)
        return fail_report(loader, "channels_used");
    results->numbers = context_alloc(cx, c, sizeof *results->numbers);
    results->labels = context_alloc(cx, c, sizeof *results->labels);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < c; i++) {
        int64_t number = results->numbers[i] = json_integer_value(json_array_get(used, (size_t)i));
        if (number <= (i ? results->numbers[i - 1] : 0) || number > results->input.channels)
            return fail_report(loader, "channels_used");
        results->labels[i] = copy_text(cx, json_array_get(labels, (size_t)i));
    }
    return STATUS_OK;
}

static enum status take_report(struct loader *loader) {
    struct results *results = loader->results;
    if (!says(loader->report, "program", PACKAGE_NAME))
        return FAIL(loader->cx, STATUS_DATA,
                    "%s is not one of cudaica's reports (a BIDS sidecar, perhaps); STEM is what "
                    "followed -o when the recording was decomposed",
                    loader->report_path);
    if (integer_at(loader->report, "schema_version") != 1)
        return FAIL(loader->cx, STATUS_DATA, "the report %s is from a newer cudaica",
                    loader->report_path);
    TRY(take_input(loader));
    TRY(take_channels(loader));
    results->components = integer_at(loader->report, "components");
    if (results->components < 1 || results->components > results->channels)
        return fail_report(loader, "components");
    results->kurtosis = copy_numbers(loader, "kurtosis", results->components);
    results->variance_shares = copy_numbers(loader, "variance_shares", results->components);
    loader->wide = says(loader->report, "output_datatype", "float64");
    return loader->cx->arena.exhausted ? FAIL_MEMORY(loader->cx) : STATUS_OK;
}

static enum status read_matrix(struct loader *loader, const char *role, const char *extension,
                               int64_t rows, int64_t columns, double **matrix) {
    struct context *cx = loader->cx;
    const char *path = context_format(cx, "%s%s", loader->results->stem, extension);
    int64_t bytes, expected = rows * columns * (loader->wide ? 8 : 4);
    if (!path)
        return FAIL_MEMORY(cx);
    TRY(raw_file_size(cx, role, path, &bytes));
    if (bytes != expected)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, but the %" PRId64 " x %" PRId64
                    " matrix of the report %s takes %" PRId64
                    ": it is cut short, or the files are from different jobs",
                    path, bytes, rows, columns, loader->report_path, expected);
    struct stored_matrix read = {rows, columns, .wide = loader->wide};
    TRY(result_matrix_read(cx, role, path, &read));
    loader->checksum = crc32_z(loader->checksum, read.stored, (size_t)bytes);
    *matrix = read.values;
    return STATUS_OK;
}

static enum status read_unmixing(struct loader *loader) {
    struct context *cx = loader->cx;
    struct results *results = loader->results;
    int64_t n = results->components, c = results->channels;
    TRY(read_matrix(loader, "the weights", ".wts", n, c, &results->weights));
    TRY(read_matrix(loader, "the sphere", ".sph", c, c, &results->sphere));
    const char *checksum = context_format(cx, "crc32:%08lx", loader->checksum);
    results->unmixing = context_doubles(cx, n * c);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    results->has_checksum = json_is_string(json_object_get(loader->report, "output_checksum"));
    if (results->has_checksum && !says(loader->report, "output_checksum", checksum))
        return results_fail_mixed(cx, results);
    bool is_identity = results->sphere[0] == 1 && results->sphere[c * c - 1] == 1; /* after PCA */
    results->sphere_whitens =
        !is_identity && says(json_object_get(loader->report, "settings"), "sphering", "on");
    linalg_multiply(results->unmixing, results->weights, results->sphere, n, c, c);
    return STATUS_OK;
}

/* A .winv beside the results of a job that wrote none is some other job's. */
static enum status read_maps(struct loader *loader) {
    struct results *results = loader->results;
    const char *path = context_format(loader->cx, "%s.winv", results->stem);
    const json_t *settings = json_object_get(loader->report, "settings");
    if (!path)
        return FAIL_MEMORY(loader->cx);
    if (!json_is_string(json_object_get(settings, "MixingFile")) || !os_exists(path))
        return STATUS_OK;
    return read_matrix(loader, "the maps", ".winv", results->channels, results->components,
                       &results->maps);
}

static enum status load(struct loader *loader) {
    TRY(take_report(loader));
    TRY(read_unmixing(loader));
    return read_maps(loader);
}

enum status results_load(struct context *cx, const char *stem, struct results *results) {
    *results = (struct results){.stem = result_stem(cx, stem)};
    const char *path = results->stem ? context_format(cx, "%s.json", results->stem) : NULL;
    int64_t bytes;
    if (!path)
        return FAIL_MEMORY(cx);
    TRY(raw_file_size(cx, "the report", path, &bytes));
    json_error_t error;
    json_t *report = json_load_file(path, 0, &error);
    if (!report)
        return FAIL(cx, STATUS_DATA, "the report %s is damaged: %s, in line %d", path, error.text,
                    error.line);
    struct loader loader = {.cx = cx, .results = results, .report = report, .report_path = path};
    enum status status = load(&loader);
    json_decref(report);
    return status;
}
