#include "formats/bids/writer.h"

#include "formats/bids/names.h"
#include "formats/bids/sidecars.h"
#include "formats/channel_types.h"
#include "formats/table.h"
#include "formats/text_file.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { MOST_COPIED_BYTES = 64 << 20 };

/* Whether a column of the source's table of channels is still true, and not written anyway. */
static bool is_carried(const struct sidecar_contents *contents, const char *title) {
    static const char *const own[] = {
        "name", "type", "units", "status", "status_description", "sampling_frequency", ""};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcasecmp(title, own[i]) == 0)
            return false;
    return !contents->is_average_referenced || strcasecmp(title, "reference") != 0;
}

static enum status write_channels(struct context *cx, const struct sidecar_contents *contents,
                                  const struct sidecar *sidecar, FILE *stream) {
    const struct input *input = contents->input;
    const struct table *table = input->channels_table;
    (void)cx;
    (void)sidecar;
    fputs("name\ttype\tunits\t", stream);
    for (int64_t column = 0; table && column < table->columns; column++)
        if (is_carried(contents, table->titles[column]))
            table_put(stream, table->titles[column], false);
    fputs("status\tstatus_description\n", stream);
    for (const struct sensor *sensor = input->sensors; sensor < input->sensors + input->channels;
         sensor++) {
        table_put(stream, sensor->label, false);
        table_put(stream, type_for_bids(sensor), false);
        table_put(stream, sensor->unit, false);
        for (int64_t column = 0; table && column < table->columns; column++)
            if (is_carried(contents, table->titles[column]))
                table_put(stream, sensor->row ? table_cell(table, sensor->row - 1, column) : "",
                          false);
        table_put(stream, sensor->is_bad ? "bad" : "good", false);
        table_put(stream, sensor->status_description ? sensor->status_description : "", true);
    }
    return STATUS_OK;
}

static enum status write_events(struct context *cx, const struct sidecar_contents *contents,
                                const struct sidecar *sidecar, FILE *stream) {
    const struct input *input = contents->input;
    const struct table *table = input->events_table;
    (void)cx;
    (void)sidecar;
    for (int64_t row = -1; table && row < table->rows; row++)
        for (int64_t column = 0; column < table->columns; column++)
            table_put(stream, row < 0 ? table->titles[column] : table_cell(table, row, column),
                      column == table->columns - 1);
    fputs(table ? "" : "onset\tduration\ttrial_type\n", stream);
    for (int64_t e = 0; !table && e < input->event_count; e++) {
        const struct event *event = &input->events[e];
        fprintf(stream, "%.12g\t%.12g\t", event->onset / input->sample_rate,
                event->is_boundary ? 0 : event->duration / input->sample_rate);
        table_put(stream, event->text, true);
    }
    return STATUS_OK;
}

/* A faulty file was named when the source was read. */
static json_t *sources_json(const char *source, const char *suffix) {
    struct context quiet = {0};
    struct paths files = {0};
    json_t *object = bids_read_json(&quiet, source, suffix, &files);
    context_release(&quiet);
    return object;
}

/* Takes the object. */
static enum status put_json(struct context *cx, json_t *object, FILE *stream) {
    bool is_whole =
        object && (json_dumpf(object, stream, JSON_INDENT(4) | JSON_REAL_PRECISION(15)) == 0 ||
                   ferror(stream));
    fputc('\n', stream);
    json_decref(object);
    return is_whole ? STATUS_OK : FAIL_MEMORY(cx);
}

static enum status write_event_meanings(struct context *cx, const struct sidecar_contents *contents,
                                        const struct sidecar *sidecar, FILE *stream) {
    (void)sidecar;
    return put_json(cx, sources_json(contents->source, "events"), stream);
}

static enum status write_description(struct context *cx, const struct sidecar_contents *contents,
                                     const struct sidecar *sidecar, FILE *stream) {
    const struct input *input = contents->input;
    const char *task = bids_entity(cx, contents->output, "task");
    const char *reference =
        strcmp(bids_suffix(contents->output), "ieeg") == 0 ? "iEEGReference" : "EEGReference";
    json_t *object = sources_json(contents->source, bids_suffix(contents->source));
    json_t *required = json_pack(
        "{s:s, s:s, s:o, s:s, s:s}", "TaskName", task ? task : "n/a", reference, "n/a",
        "PowerLineFrequency",
        input->line_frequency > 0 ? json_real(input->line_frequency) : json_string("n/a"),
        "SoftwareFilters", "n/a", "RecordingType", input->epochs > 1 ? "epoched" : "continuous");
    (void)sidecar;
    json_object_update_missing(object, required);
    json_decref(required);
    json_object_set_new(object, "SamplingFrequency", json_real(input->sample_rate));
    if (contents->is_average_referenced)
        json_object_set_new(object, reference, json_string("average"));
    return put_json(cx, object, stream);
}

static enum status write_copy(struct context *cx, const struct sidecar_contents *contents,
                              const struct sidecar *sidecar, FILE *stream) {
    char *text;
    (void)contents;
    TRY(text_file_read(cx, "the sidecar", sidecar->original, MOST_COPIED_BYTES, &text));
    fputs(text, stream);
    return STATUS_OK;
}

/* A set holds its types itself, but MNE-Python finds bad marks in neither format. */
static bool needs_table(const struct sidecar_contents *contents) {
    const struct input *input = contents->input;
    bool is_needed = input->channels_table != NULL;
    for (int64_t i = 0; i < input->channels; i++) {
        struct sensor guessed = input->sensors[i];
        sensor_guess_type(&guessed, guessed.unit);
        is_needed |=
            guessed.is_bad || (path_has_extension(contents->output, ".vhdr") &&
                               strcmp(guessed.type, type_for_bids(&input->sensors[i])) != 0);
    }
    return is_needed;
}

static bool is_of_one_subject(struct context *cx, const char *one, const char *other) {
    const char *a = bids_entity(cx, one, "sub"), *b = bids_entity(cx, other, "sub");
    return a && b && strcmp(a, b) == 0;
}

int bids_plan_sidecars(struct context *cx, const struct sidecar_contents *contents,
                       struct sidecar sidecars[MOST_SIDECARS]) {
    const struct input *input = contents->input;
    const char *output = contents->output, *suffix = bids_suffix(output);
    int count = 0;
    if (input->sensors && (suffix || needs_table(contents)))
        sidecars[count++] = (struct sidecar){bids_sidecar_path(cx, output, "channels.tsv"),
                                             .write = write_channels};
    if (!suffix || input->sample_rate == 0)
        return count;
    sidecars[count++] =
        (struct sidecar){path_with_extension(cx, output, ".json"), .write = write_description};
    if (input->event_count > 0 && input->epochs == 1)
        sidecars[count++] =
            (struct sidecar){bids_sidecar_path(cx, output, "events.tsv"), .write = write_events};
    if (input->events_table && bids_find(cx, contents->source, "events.json"))
        sidecars[count++] = (struct sidecar){bids_sidecar_path(cx, output, "events.json"),
                                             .write = write_event_meanings};
    for (int64_t i = 0; i < input->sidecars.count && count < MOST_SIDECARS; i++) {
        const char *original = input->sidecars.items[i], *copy = path_beside(cx, output, original);
        bool is_of_positions = fnmatch("*_electrodes.tsv", original, 0) == 0 ||
                               fnmatch("*_coordsystem.json", original, 0) == 0;
        if (is_of_positions && copy && !path_is_listed(copy) && is_of_one_subject(cx, copy, output))
            sidecars[count++] = (struct sidecar){copy, original, write_copy};
    }
    return count;
}
