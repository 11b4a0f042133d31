/* The JSON files, and the tables of electrodes and of scans. */
#include "formats/bids/sidecars.h"

#include "formats/bids/names.h"
#include "formats/positions/montage.h"
#include "formats/text_file.h"

#include <string.h>
#include <strings.h>

enum { MOST_JSON_BYTES = 8 << 20, MOST_SCANS = 100000 };

/* Null, with a warning, if it cannot be read: the recording is of use without it. */
static json_t *read_object(struct context *cx, const char *path) {
    char *text;
    json_error_t error;
    if (text_file_read(cx, "the sidecar", path, MOST_JSON_BYTES, &text) != STATUS_OK) {
        context_warn(cx, "%s; going on without it", cx->messages.failure);
        return NULL;
    }
    json_t *object = json_loads(text, 0, &error);
    if (json_is_object(object))
        return object;
    context_warn(cx, "the sidecar %s is no JSON object (line %d: %s); going on without it", path,
                 object ? 1 : error.line, object ? "it is a list" : error.text);
    json_decref(object);
    return NULL;
}

json_t *bids_read_json(struct context *cx, const char *recording, const char *suffix,
                       struct paths *files) {
    const char *ending = suffix ? context_format(cx, "%s.json", suffix) : NULL;
    struct paths found = ending ? bids_find_all(cx, recording, ending) : (struct paths){0};
    json_t *whole = json_object();
    for (int64_t level = 0; level < found.count; level++) {
        json_t *object = read_object(cx, found.items[level]);
        /* Without -o, a job's report takes this name if it is free. */
        if (object && !json_object_get(object, "channels_used")) {
            json_object_update_missing(whole, object);
            paths_add(cx, files, found.items[level]);
        }
        json_decref(object);
    }
    return whole;
}

/* An anonymised dataset has its shifted dates there. */
static enum status take_date(struct context *cx, const char *recording, struct input *input) {
    const char *path = bids_suffix(recording) ? bids_find(cx, recording, "scans.tsv") : NULL;
    struct table table = {"the table of scans", path, '\t', .most_rows = MOST_SCANS};
    int64_t names;
    if (!path)
        return STATUS_OK;
    paths_add(cx, &input->sidecars, path);
    TRY(table_read(cx, &table));
    TRY(table_require(cx, &table, "filename", &names));
    const char *own = path_with_extension(cx, basename(recording), "");
    for (int64_t row = 0; own && row < table.rows; row++) {
        const char *name = basename(table_cell(&table, row, names));
        const char *time = table_cell(&table, row, table_column(&table, "acq_time"));
        if (strncmp(name, own, strlen(own)) == 0 && name[strlen(own)] == '.' && *time)
            input->date = date_from_iso(time);
    }
    return STATUS_OK;
}

void bids_take_facts(struct context *cx, const char *recording, struct input *input) {
    json_t *description = bids_read_json(cx, recording, bids_suffix(recording), &input->sidecars);
    json_t *line = json_object_get(description, "PowerLineFrequency");
    double hertz =
        json_is_string(line) ? text_number(json_string_value(line)) : json_number_value(line);
    input->line_frequency = hertz > 0 ? hertz : input->line_frequency;
    json_decref(description);
    if (take_date(cx, recording, input) != STATUS_OK)
        context_warn(cx, "%s; going on without it", cx->messages.failure);
}

static bool has_nose_on_x(struct context *cx, const char *recording, const char *electrodes,
                          struct input *input) {
    static const char *const systems[] = {"CTF",   "EEGLAB",      "EEGLAB-HJ",
                                          "4DBti", "KitYokogawa", "ALS"};
    int stem = (int)(strlen(electrodes) - strlen("electrodes.tsv"));
    const char *path = context_format(cx, "%.*scoordsystem.json", stem, electrodes);
    if (!path || !path_is_listed(path))
        path = bids_find(cx, recording, "coordsystem.json");
    paths_add(cx, &input->sidecars, path);
    json_t *object = path ? read_object(cx, path) : NULL;
    const char *system = json_string_value(json_object_get(object, "EEGCoordinateSystem"));
    bool is_so = false;
    system = system ? system : bids_entity(cx, electrodes, "space");
    for (size_t i = 0; system && i < sizeof systems / sizeof *systems; i++)
        is_so |= strcasecmp(system, systems[i]) == 0;
    json_decref(object);
    return is_so;
}

enum status bids_take_positions(struct context *cx, const char *recording, struct input *input) {
    const char *path = input->sensors ? bids_find(cx, recording, "electrodes.tsv") : NULL;
    struct table table = {"the table of electrodes", path, '\t', .most_rows = MOST_ELECTRODES};
    struct montage montage;
    int64_t names;
    if (!path)
        return STATUS_OK;
    paths_add(cx, &input->sidecars, path);
    TRY(table_read(cx, &table));
    TRY(table_require(cx, &table, "name", &names));
    if (table_column(&table, "z") < 0) {
        context_note(cx, "%s is not used, as it has no column 'z'", path);
        return STATUS_OK;
    }
    TRY(montage_from_table(cx, &table, names, &montage));
    if (has_nose_on_x(cx, recording, path, input))
        montage_turn_from_eeglab(&montage);
    return montage_apply(cx, &montage, false, input);
}
