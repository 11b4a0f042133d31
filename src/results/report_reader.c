#include "results/results.h"

#include "base/os/files.h"
#include "cudaica.h"
#include "formats/raw_file.h"
#include "results/selection.h"
#include "results/shared_paths.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

static int64_t integer_at(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

/* Empty for anything but text. */
static const char *copy_text(struct context *cx, const json_t *value) {
    const char *copy =
        context_format(cx, "%s", json_is_string(value) ? json_string_value(value) : "");
    return copy ? copy : "";
}

static const char *text_at(struct context *cx, const json_t *object, const char *name) {
    return copy_text(cx, json_object_get(object, name));
}

static bool says(const json_t *object, const char *name, const char *text) {
    const char *value = json_string_value(json_object_get(object, name));
    return value && strcmp(value, text) == 0;
}

/* NaN where the array has none. */
static double *copy_numbers(struct context *cx, const json_t *array, int64_t count) {
    double *numbers = context_doubles(cx, count);
    for (int64_t i = 0; numbers && i < count; i++) {
        const json_t *value = json_array_get(array, (size_t)i);
        numbers[i] = json_is_number(value) ? json_number_value(value) : NAN;
    }
    return numbers;
}

static enum status fail_field(struct context *cx, const struct results *results,
                              const char *field) {
    return FAIL(cx, STATUS_DATA, "the report %s is damaged: its '%s' is missing or wrong",
                results->report_file, field);
}

static enum status take_settings(struct context *cx, json_t *settings, struct results *results) {
    struct stored_setting *next = results->settings =
        context_alloc(cx, (int64_t)json_object_size(settings) + 1, sizeof *next);
    const char *name;
    json_t *value;
    if (!next)
        return FAIL_MEMORY(cx);
    json_object_foreach(settings, name, value) {
        if (json_is_string(value) || json_is_number(value))
            *next++ = (struct stored_setting){
                context_format(cx, "%s", name),
                json_is_string(value) ? copy_text(cx, value)
                                      : context_format(cx, "%.17g", json_number_value(value))};
    }
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static const char *stated_path(struct context *cx, const struct results *results,
                               const char *name) {
    const char *own_name = results_setting(results, "ReportFile");
    return path_from_report(cx, results->report_file, own_name ? own_name : "", name);
}

/* The study may have moved, so the places near the report come before the working folder, which
 * may be another subject's. All the places count as sources, which no output may replace. */
static const char *locate(struct context *cx, struct results *results, const char *name) {
    const char *places[] = {stated_path(cx, results, name),
                            path_beside(cx, results->report_file, name), name};
    const char *found = NULL;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        paths_add(cx, &results->sources, places[i]);
        if (!found && places[i] && os_exists(places[i]))
            found = places[i];
    }
    return found ? found : name;
}

static enum status take_runs(struct context *cx, const json_t *input, struct results *results) {
    const json_t *runs = json_object_get(input, "runs"), *files = json_object_get(input, "files");
    bool has_several = json_array_size(runs) > 1;
    results->run_count = has_several ? (int64_t)json_array_size(runs) : 1;
    results->runs = context_alloc(cx, results->run_count, sizeof *results->runs);
    if (!results->runs)
        return FAIL_MEMORY(cx);
    for (int64_t r = 0; r < results->run_count; r++) {
        const json_t *run = has_several ? json_array_get(runs, (size_t)r) : input;
        const json_t *probes = json_array_get(json_object_get(input, "probes"), (size_t)r);
        const char *name = text_at(cx, run, "file");
        results->runs[r] =
            (struct trained_run){name,
                                 stated_path(cx, results, name),
                                 locate(cx, results, name),
                                 text_at(cx, run, "checksum"),
                                 probes ? copy_numbers(cx, probes, PROBE_COUNT) : NULL,
                                 integer_at(run, "samples")};
        if (results->runs[r].samples < 1 || results->runs[r].samples > CUDAICA_MAX_SAMPLES)
            return fail_field(cx, results, "input");
    }
    for (size_t f = 0; f < json_array_size(files); f++)
        locate(cx, results, copy_text(cx, json_array_get(files, f)));
    return STATUS_OK;
}

static enum status take_input(struct context *cx, const json_t *input, struct results *results) {
    const struct input *shape = &results->input;
    results->input = (struct input){
        .channels = integer_at(input, "channels"),
        .frames = integer_at(input, "frames"),
        .epochs = integer_at(input, "epochs"),
        .sample_rate = json_number_value(json_object_get(input, "sample_rate")),
    };
    if (shape->channels < 1 || shape->channels > CUDAICA_MAX_CHANNELS || shape->frames < 1 ||
        shape->epochs < 1 || shape->epochs > CUDAICA_MAX_SAMPLES / shape->frames)
        return fail_field(cx, results, "input");
    results->input_is_wide = says(input, "datatype", "float64");
    results->input_checksum = text_at(cx, input, "checksum");
    results->stamp = text_at(cx, input, "stamp");
    return take_runs(cx, input, results);
}

static enum status take_channels(struct context *cx, const json_t *report,
                                 struct results *results) {
    const json_t *used = json_object_get(report, "channels_used");
    const json_t *labels = json_object_get(report, "channel_labels");
    int64_t c = results->channels = (int64_t)json_array_size(used);
    if (c < 1 || c > results->input.channels)
        return fail_field(cx, results, "channels_used");
    results->numbers = context_alloc(cx, c, sizeof *results->numbers);
    results->labels = context_alloc(cx, c, sizeof *results->labels);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < c; i++) {
        int64_t number = results->numbers[i] = json_integer_value(json_array_get(used, (size_t)i));
        if (number <= (i ? results->numbers[i - 1] : 0) || number > results->input.channels)
            return fail_field(cx, results, "channels_used");
        results->labels[i] = copy_text(cx, json_array_get(labels, (size_t)i));
    }
    return STATUS_OK;
}

const char *const label_names[LABELS] = {"brain", "muscle",  "eye",  "heart",
                                         "line",  "channel", "other"};

static void take_labels(struct context *cx, const json_t *report, struct results *results) {
    const json_t *rows = json_object_get(report, "labels");
    results->labels_reason = text_at(cx, report, "labels_reason");
    if (!*results->labels_reason)
        results->labels_reason = "the results are from a release that gave no labels";
    if ((int64_t)json_array_size(rows) == results->components)
        results->probabilities = context_doubles(cx, results->components * LABELS);
    for (size_t k = 0; results->probabilities && k < (size_t)results->components * LABELS; k++)
        results->probabilities[k] =
            json_number_value(json_array_get(json_array_get(rows, k / LABELS), k % LABELS));
}

enum status results_take_report(struct context *cx, const char *path, const json_t *report,
                                struct results *results) {
    *results = (struct results){.report_file = path};
    if (!says(report, "program", PACKAGE_NAME))
        return FAIL(cx, STATUS_DATA,
                    "%s is not one of cudaica's reports (a BIDS sidecar, perhaps); STEM is what "
                    "followed -o when the recording was decomposed",
                    results->report_file);
    if (integer_at(report, "schema_version") != 1)
        return FAIL(cx, STATUS_DATA, "the report %s is from a newer cudaica", results->report_file);
    TRY(take_settings(cx, json_object_get(report, "settings"), results));
    TRY(take_input(cx, json_object_get(report, "input"), results));
    TRY(take_channels(cx, report, results));
    int64_t n = results->components = integer_at(report, "components");
    if (n < 1 || n > results->channels)
        return fail_field(cx, results, "components");
    results->kurtosis = copy_numbers(cx, json_object_get(report, "kurtosis"), n);
    results->variance_shares = copy_numbers(cx, json_object_get(report, "variance_shares"), n);
    take_labels(cx, report, results);
    results->wide = says(report, "output_datatype", "float64");
    results->is_poor =
        says(report, "verdict", "poor") || json_is_false(json_object_get(report, "converged"));
    results->was_prepared = json_is_string(json_object_get(report, "preparation"));
    if (json_object_get(report, "output_checksum"))
        results->checksum = text_at(cx, report, "output_checksum");
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status results_load_report(struct context *cx, const char *path, struct results *results) {
    int64_t bytes;
    json_error_t error;
    *results = (struct results){.report_file = path};
    TRY(raw_file_size(cx, "the report", path, &bytes));
    json_t *report = json_load_file(path, 0, &error);
    if (!report)
        return FAIL(cx, STATUS_DATA, "the report %s is damaged: %s, in line %d", path, error.text,
                    error.line);
    enum status status = results_take_report(cx, path, report, results);
    json_decref(report);
    return status;
}

bool results_is_report(const char *path) {
    json_t *report = os_facts_of(path).kind == OS_FILE ? json_load_file(path, 0, NULL) : NULL;
    bool is_ours = says(report, "program", PACKAGE_NAME);
    json_decref(report);
    return is_ours;
}

const char *results_setting(const struct results *results, const char *name) {
    for (const struct stored_setting *each = results->settings; each && each->name; each++)
        if (strcmp(each->name, name) == 0)
            return each->text;
    return NULL;
}
