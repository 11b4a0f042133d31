/* Users' programs read these fields. New ones may be added; none may change or go. */
#include "report/report.h"

#include "report/json_values.h"
#include "report/verdict.h"
#include "results/results.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SCHEMA_VERSION = 1 };

static json_t *numbers(struct context *cx, const double *values, int64_t count) {
    json_t *array = json_array();
    for (int64_t i = 0; i < count; i++)
        append(cx, array, number(values[i]));
    return array;
}

static json_t *datatype(bool wide) {
    return json_string(wide ? "float64" : "float32");
}

static json_t *list_warnings(struct context *cx, bool only_notes) {
    json_t *array = json_array();
    for (const struct warning *warning = cx->messages.warnings; warning; warning = warning->next)
        if (warning->is_note || !only_notes)
            append(cx, array, text(cx, warning->text));
    return array;
}

static json_t *list_paths(struct context *cx, struct paths paths) {
    json_t *array = json_array();
    for (int64_t i = 0; i < paths.count; i++)
        append(cx, array, text(cx, paths.items[i]));
    return array;
}

static json_t *list_runs(struct context *cx, const struct report *report) {
    json_t *array = json_array();
    for (int64_t r = 0; r < report->recording->input.runs; r++) {
        const struct reported_run *run = &report->runs[r];
        append(cx, array,
               json_pack("{s:o, s:I, s:s}", "file", text(cx, run->file), "samples",
                         (json_int_t)run->samples, "checksum", checksum_text(cx, run->checksum)));
    }
    return array;
}

static json_t *list_probes(struct context *cx, const struct report *report) {
    json_t *array = json_array();
    for (int64_t r = 0; r < report->recording->input.runs; r++)
        append(cx, array, numbers(cx, report->runs[r].probes, PROBE_COUNT));
    return array;
}

static json_t *describe_input(struct context *cx, const struct report *report) {
    const struct recording *recording = report->recording;
    const struct input *input = &recording->input;
    json_t *object = json_object();
    put(cx, object, "file", text(cx, report->runs[0].file));
    put(cx, object, "runs", list_runs(cx, report));
    put(cx, object, "files", list_paths(cx, report->files));
    put(cx, object, "samples_file", text(cx, report->samples_file));
    put(cx, object, "channels", json_integer(input->channels));
    put(cx, object, "frames", json_integer(input->frames));
    put(cx, object, "epochs", json_integer(input->epochs));
    put(cx, object, "samples", json_integer(recording->samples));
    put(cx, object, "sample_rate", number(input->sample_rate > 0 ? input->sample_rate : NAN));
    put(cx, object, "datatype", datatype(recording->element_bytes == sizeof(double)));
    put(cx, object, "checksum", text(cx, checksum_text(cx, report->checksum)));
    put(cx, object, "stamp", text(cx, report->stamp));
    put(cx, object, "probes", list_probes(cx, report));
    return object;
}

static json_t *describe_gap(struct context *cx, const double *row, double rate) {
    static const char *const reasons[] = {
        [CUDAICA_EXCLUDED] = "excluded", [CUDAICA_MARKED] = "marked",     [CUDAICA_BURST] = "burst",
        [CUDAICA_DROPOUT] = "dropout",   [CUDAICA_CLIPPING] = "clipping", [CUDAICA_POP] = "pop",
        [CUDAICA_STEP] = "step",         [CUDAICA_ODD_RUN] = "odd run"};
    json_t *object = json_object();
    put(cx, object, "first_sample", json_integer((json_int_t)row[0] + 1));
    put(cx, object, "last_sample", json_integer((json_int_t)row[1]));
    put(cx, object, "from_seconds", number(rate > 0 ? row[0] / rate : NAN));
    put(cx, object, "to_seconds", number(rate > 0 ? row[1] / rate : NAN));
    put(cx, object, "reason", json_string(reasons[(int)row[2]]));
    return object;
}

static json_t *describe_bad_channel(struct context *cx, const struct input *input, int64_t number,
                                    const char *reason, bool is_left_out) {
    return json_pack("{s:I, s:o, s:s, s:b}", "number", (json_int_t)number, "label",
                     text(cx, input->sensors ? input->sensors[number - 1].label : NULL), "reason",
                     reason, "left_out", is_left_out);
}

/* Those that the screening found, and then those that the file marks and the job did not use. */
static json_t *list_bad_channels(struct context *cx, const struct report *report) {
    const struct recording *recording = report->recording;
    const struct input *input = &recording->input;
    int64_t count, columns;
    const double *rows = cudaica_array(report->result->all, "bad_channels", &count, &columns);
    json_t *array = json_array();
    for (int64_t k = 0; k < count; k++, rows += columns) {
        const char *name = context_format(cx, "bad_channels.%d", (int)k);
        append(cx, array,
               describe_bad_channel(cx, input, (int64_t)rows[3],
                                    cudaica_text(report->result->all, name), rows[2] != 0));
    }
    for (int64_t number = 1, used = 0; input->sensors && number <= input->channels; number++)
        if (used < recording->channels && recording_channel_number(recording, used) == number)
            used++;
        else if (input->sensors[number - 1].is_bad)
            append(cx, array, describe_bad_channel(cx, input, number, "marked", true));
    return array;
}

static void put_preparation(struct context *cx, json_t *root, const struct report *report) {
    const cudaica_result *result = report->result->all;
    int64_t count;
    const double *rows = cudaica_array(result, "left_out", &count, NULL);
    json_t *gaps = json_array();
    for (int64_t k = 0; k < count; k++)
        append(cx, gaps, describe_gap(cx, rows + 3 * k, report->recording->input.sample_rate));
    put(cx, root, "preparation", text(cx, cudaica_text(result, "preparation")));
    put(cx, root, "trained_samples",
        json_integer((json_int_t)cudaica_number(result, "trained_samples")));
    put(cx, root, "left_out", gaps);
    put(cx, root, "bad_channels", list_bad_channels(cx, report));
}

static void put_channels(struct context *cx, json_t *root, const struct recording *recording) {
    json_t *used = json_array(), *labels = recording->input.sensors ? json_array() : json_null();
    for (int64_t i = 0; i < recording->channels; i++) {
        append(cx, used, json_integer(recording_channel_number(recording, i)));
        if (recording->input.sensors)
            append(cx, labels, text(cx, recording_channel_sensor(recording, i)->label));
    }
    put(cx, root, "channels_used", used);
    put(cx, root, "channel_labels", labels);
}

static void put_components(struct context *cx, json_t *root, const struct fit *result) {
    json_t *signs = json_array();
    for (int64_t k = 0; k < result->components; k++)
        append(cx, signs, json_integer(result->signs[k] < 0 ? -1 : 1));
    put(cx, root, "variance_shares", numbers(cx, result->variance_shares, result->components));
    put(cx, root, "kurtosis", numbers(cx, result->kurtosis, result->components));
    put(cx, root, "signs", signs);
}

static json_t *row_of(struct context *cx, struct matrix matrix, int64_t component) {
    return numbers(cx, matrix_row(matrix, component), matrix.columns);
}

static json_t *list_measures(struct context *cx, const struct fit *result) {
    static const char *const figures[] = {
        "slow_share", "fast_db",         "line_hz",      "line_share",       "rhythm_hz",
        "rhythm_db",  "rhythm_error_db", "beat_share",   "beats_per_minute", "eye_share",
        "rim_share",  "runner_up",       "correlations", "spectrum",         "variance_over_time"};
    enum { COUNT = sizeof figures / sizeof *figures, FIRST_LIST = COUNT - 3 };
    json_t *array = json_array();
    for (int64_t k = 0; k < result->components; k++)
        append(cx, array, json_object());
    for (int i = 0; i < COUNT && !cx->arena.exhausted; i++) {
        struct matrix matrix = matrix_named(result, context_format(cx, "measures.%s", figures[i]));
        for (int64_t k = 0; k < matrix.rows; k++)
            put(cx, json_array_get(array, (size_t)k), figures[i],
                i < FIRST_LIST ? number(matrix.values[k]) : row_of(cx, matrix, k));
    }
    return array;
}

static void put_labels_and_dipoles(struct context *cx, json_t *root, const struct report *report) {
    const struct components *all = &report->components;
    json_t *labels = all->labels.values ? json_array() : json_null();
    json_t *dipoles = all->residual_variances.values ? json_array() : json_null();
    for (int64_t k = 0; k < all->labels.rows; k++)
        append(cx, labels, row_of(cx, all->labels, k));
    for (int64_t k = 0; all->residual_variances.values && k < all->count; k++)
        append(cx, dipoles,
               json_pack("{s:o, s:o, s:o}", "position", row_of(cx, all->dipole_positions, k),
                         "direction", row_of(cx, all->dipole_directions, k), "residual_variance",
                         number(all->residual_variances.values[k])));
    put(cx, root, "labels", labels);
    put(cx, root, "labels_reason", text(cx, cudaica_text(report->result->all, "labels.reason")));
    put(cx, root, "labels_lack_model",
        json_boolean(cudaica_number(report->result->all, "labels.lack_model") > 0));
    put(cx, root, "dipoles", dipoles);
    put(cx, root, "dipoles_reason", text(cx, cudaica_text(report->result->all, "dipoles.reason")));
}

static void put_choosing(struct context *cx, json_t *root, const struct report *report) {
    const struct components *all = &report->components;
    json_t *hints = json_array(), *suggested = json_array(), *references = json_array();
    for (int64_t k = 0; k < all->count; k++) {
        json_t *reasons = json_object();
        for (int kind = 0; kind < LABELS; kind++)
            if (all->hints[k][kind])
                put(cx, reasons, label_names[kind], text(cx, all->hints[k][kind]));
        append(cx, hints, reasons);
        if (report->chosen[k])
            append(cx, suggested, json_integer(k + 1));
    }
    for (int64_t r = 0; r < all->reference_channels.rows; r++)
        append(cx, references, json_integer((json_int_t)all->reference_channels.values[r]));
    put(cx, root, "suggested", suggested);
    put(cx, root, "apply_command", text(cx, report->apply_command));
    put_labels_and_dipoles(cx, root, report);
    put(cx, root, "hints", hints);
    put(cx, root, "reference_channels", references);
    put(cx, root, "spectrum_step", number(all->spectrum_step));
    put(cx, root, "component_measures", list_measures(cx, report->result));
}

static json_t *setting_value(struct context *cx, const struct reported_setting *setting) {
    bool is_real = strcmp(setting->type, "real") == 0;
    if (!setting->text || !(is_real || strcmp(setting->type, "integer") == 0))
        return text(cx, setting->text);
    char *end;
    double value = strtod(setting->text, &end);
    if (end == setting->text)
        return text(cx, setting->text);
    return is_real ? number(value) : json_integer((json_int_t)value);
}

static json_t *list_settings(struct context *cx, const struct reported_setting *setting) {
    json_t *object = json_object();
    for (; setting->name; setting++)
        put(cx, object, setting->name, setting_value(cx, setting));
    return object;
}

/* Null if the result has no array of that name. */
static json_t *array_named(struct context *cx, const struct fit *result, const char *name) {
    int64_t rows, columns;
    const double *values = cudaica_array(result->all, name, &rows, &columns);
    return values ? numbers(cx, values, rows * columns) : json_null();
}

static json_t *list_history(struct context *cx, const struct fit *result) {
    json_t *object = json_object();
    put(cx, object, "lrate", array_named(cx, result, "history.lrate"));
    put(cx, object, "change", array_named(cx, result, "history.change"));
    put(cx, object, "gradient", array_named(cx, result, "history.gradient"));
    return object;
}

/* Null if the solver learns none. */
static json_t *list_densities(struct context *cx, const struct fit *result) {
    static const char *const names[] = {"alpha", "mu", "beta", "rho", "range", "histogram"};
    if (!fit_array(result, "densities.alpha"))
        return json_null();
    json_t *array = json_array();
    for (int64_t k = 0; k < result->components; k++) {
        json_t *object = json_object();
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            char name[32];
            int64_t columns;
            snprintf(name, sizeof name, "densities.%s", names[i]);
            const double *rows = cudaica_array(result->all, name, NULL, &columns);
            put(cx, object, names[i], numbers(cx, rows + k * columns, columns));
        }
        append(cx, array, object);
    }
    return array;
}

static json_t *count_named(const struct fit *result, const char *name) {
    return json_integer((json_int_t)cudaica_number(result->all, name));
}

static json_t *describe_finish(struct context *cx, const struct fit *result) {
    const char *kept = cudaica_text(result->all, "finish.kept");
    if (!kept)
        return json_null();
    json_t *object = json_object();
    put(cx, object, "kept", text(cx, kept));
    put(cx, object, "iterations", count_named(result, "finish.iterations"));
    put(cx, object, "gain", number(cudaica_number(result->all, "finish.gain")));
    put(cx, object, "chance", number(cudaica_number(result->all, "finish.chance")));
    return object;
}

static json_t *describe_starts(struct context *cx, const struct fit *result) {
    if (!fit_array(result, "start_log_likelihoods"))
        return json_null();
    json_t *object = json_object();
    put(cx, object, "best", count_named(result, "best_start"));
    put(cx, object, "spread", number(cudaica_number(result->all, "start_spread")));
    put(cx, object, "log_likelihoods", array_named(cx, result, "start_log_likelihoods"));
    return object;
}

static json_t *describe_bootstraps(struct context *cx, const struct fit *result) {
    if (!fit_array(result, "stability"))
        return json_null();
    json_t *object = json_object();
    put(cx, object, "fitted", count_named(result, "bootstraps"));
    put(cx, object, "unconverged", count_named(result, "unconverged_bootstraps"));
    put(cx, object, "drawn_from", count_named(result, "bootstrap_pieces"));
    put(cx, object, "kind", text(cx, cudaica_text(result->all, "bootstrap_kind")));
    return object;
}

/* The writing of files is still under way, so it has no entry. */
static json_t *list_seconds(struct context *cx, const struct report *report) {
    const struct fit *result = report->result;
    json_t *object = json_object();
    double measuring = result->seconds[STAGE_WRITE], total = measuring;
    for (int stage = 0; stage < STAGE_WRITE; stage++) {
        put(cx, object, stage_names[stage], number(result->seconds[stage]));
        total += result->seconds[stage];
    }
    put(cx, object, "report", number(measuring));
    put(cx, object, "total", number(total));
    return object;
}

static void put_outcome(struct context *cx, json_t *root, const struct fit *result) {
    put(cx, root, "verdict", json_string(verdict_name(verdict_of(cx, result))));
    put(cx, root, "rank", json_integer(result->rank));
    put(cx, root, "components", json_integer(result->components));
    put(cx, root, "passes", json_integer(result->passes));
    put(cx, root, "restarts", json_integer(result->restarts));
    put(cx, root, "converged", json_boolean(result->converged));
    put(cx, root, "stop_reason", json_string(result->stop_reason));
    put(cx, root, "finish", describe_finish(cx, result));
    put(cx, root, "final_change",
        number(result->passes ? fit_array(result, "history.change")[result->passes - 1] : NAN));
    put(cx, root, "final_gradient", number(cudaica_number(result->all, "final_gradient")));
    put(cx, root, "mir", number(result->mir));
    put(cx, root, "separation", number(cudaica_number(result->all, "separation")));
    double unlikely = cudaica_number(result->all, "unlikely_samples");
    put(cx, root, "log_likelihood", number(cudaica_number(result->all, "log_likelihood")));
    put(cx, root, "unlikely_samples",
        isnan(unlikely) ? json_null() : json_integer((json_int_t)unlikely));
}

const char *report_compose_json(struct context *cx, const struct report *report) {
    const struct fit *result = report->result;
    json_t *root = json_object();
    put(cx, root, "schema_version", json_integer(SCHEMA_VERSION));
    put(cx, root, "program", json_string(PACKAGE_NAME));
    put(cx, root, "version", json_string(PACKAGE_VERSION));
    put_outcome(cx, root, result);
    put(cx, root, "warnings", list_warnings(cx, false));
    put(cx, root, "notes", list_warnings(cx, true));
    put(cx, root, "seed", json_integer((json_int_t)cudaica_number(result->all, "options.seed")));
    put(cx, root, "device", text(cx, result->device));
    put(cx, root, "on_gpu", json_boolean(cudaica_number(result->all, "on_gpu") != 0));
    put(cx, root, "engine", text(cx, result->engine));
    put(cx, root, "output_datatype", datatype(report->writes_doubles));
    put(cx, root, "output_checksum", text(cx, checksum_text(cx, report->output_checksum)));
    put(cx, root, "input", describe_input(cx, report));
    put_preparation(cx, root, report);
    put(cx, root, "settings", list_settings(cx, report->settings));
    put(cx, root, "seconds", list_seconds(cx, report));
    put_channels(cx, root, report->recording);
    put(cx, root, "channel_means", array_named(cx, result, "means"));
    put(cx, root, "eigenvalues", numbers(cx, result->eigenvalues, result->channels));
    put_components(cx, root, result);
    put(cx, root, "log_likelihood_history", array_named(cx, result, "history.log_likelihood"));
    put(cx, root, "gain_history", array_named(cx, result, "history.gain"));
    put(cx, root, "densities", list_densities(cx, result));
    put(cx, root, "stability", array_named(cx, result, "stability"));
    put(cx, root, "bootstraps", describe_bootstraps(cx, result));
    put(cx, root, "starts", describe_starts(cx, result));
    put(cx, root, "history", list_history(cx, result));
    put_choosing(cx, root, report);

    char *dumped = json_dumps(root, JSON_INDENT(2));
    const char *kept =
        dumped ? arena_copy(&cx->arena, dumped, (int64_t)strlen(dumped) + 1, 1) : NULL;
    free(dumped);
    json_decref(root);
    return cx->arena.exhausted ? NULL : kept;
}
