/* What a batch remembers of each job, to skip it next time and to merge the shards' summaries.
 * A record that cannot be understood only makes its job run again. */
#include "parts.h"

#include "keys.h"
#include "staged_file.h"
#include "text.h"

#include <math.h>
#include <string.h>

enum { RECORD_VERSION = 1 };

static json_t *digests(struct context *cx, const struct job *job, enum key_type type) {
    json_t *object = json_object();
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        if (key->type == type && !key->incidental && key_path(job, key))
            cx->exhausted |= json_object_set_new(object, key->names[0],
                                                 fingerprint_of_file(cx, key_path(job, key))) != 0;
    return object;
}

/* A stop must not cut this short: the job is finished, and would be redone for nothing. */
static json_t *output_digests(struct context *cx, const struct job *job) {
    struct context unstoppable = {0};
    json_t *object = digests(&unstoppable, job, KEY_OUTPUT);
    cx->exhausted |= unstoppable.exhausted;
    context_release(&unstoppable);
    return object;
}

json_t *record_identity(struct context *cx, const struct job *asked, const char *samples_file) {
    bool has_companion = strcmp(samples_file, asked->data_file) != 0;
    json_t *identity =
        json_pack("{s:o, s:o, s:o}", "settings", fingerprint_of(cx, asked), "inputs",
                  digests(cx, asked, KEY_INPUT), "samples",
                  has_companion ? fingerprint_of_file(cx, samples_file) : json_null());
    cx->exhausted |= !identity;
    return identity;
}

static bool read_row(struct context *cx, json_t *record, struct batch_row *row) {
    const char *state, *device, *message;
    json_int_t rank, components, passes, warnings;
    json_t *mir;
    int converged;
    if (json_unpack(record, "{s:s, s:I, s:I, s:I, s:I, s:b, s:o, s:F, s:s, s:s}", "status", &state,
                    "rank", &rank, "components", &components, "passes", &passes, "warnings",
                    &warnings, "converged", &converged, "mir", &mir, "seconds", &row->seconds,
                    "device", &device, "message", &message) != 0)
        return false;
    for (int known = 0; known < JOB_STATE_COUNT; known++)
        if (strcmp(state, job_state_names[known]) == 0)
            row->state = (enum job_state)known;
    row->rank = rank;
    row->components = components;
    row->passes = passes;
    row->warnings = warnings;
    row->converged = converged;
    row->mir = json_is_number(mir) ? json_number_value(mir) : NAN;
    row->device = context_format(cx, "%s", device);
    row->message = context_format(cx, "%s", message);
    return !cx->exhausted;
}

static bool outputs_are_whole(struct context *cx, const struct job *job, const json_t *record) {
    json_t *found = output_digests(cx, job);
    bool whole = json_equal(found, json_object_get(record, "outputs"));
    json_decref(found);
    return whole;
}

bool record_recall(struct context *cx, struct batch_entry *entry, const json_t *identity) {
    struct batch_row row = {0};
    json_t *record = json_load_file(entry->record_file, 0, NULL);
    bool holds = json_integer_value(json_object_get(record, "version")) == RECORD_VERSION &&
                 json_equal(identity, json_object_get(record, "identity")) &&
                 read_row(&entry->cx, record, &row) &&
                 (!row_has_result(&row) || outputs_are_whole(cx, &entry->job, record));
    json_decref(record);
    if (holds)
        entry->row = row;
    return holds;
}

enum status record_write(struct context *cx, const struct batch_entry *entry, json_t *identity) {
    const struct batch_row *row = &entry->row;
    json_t *record =
        json_pack("{s:i, s:O, s:o, s:s, s:I, s:I, s:I, s:I, s:b, s:o, s:f, s:s, s:s}", "version",
                  RECORD_VERSION, "identity", identity, "outputs",
                  row_has_result(row) ? output_digests(cx, &entry->job) : json_null(), "status",
                  job_state_names[row->state], "rank", (json_int_t)row->rank, "components",
                  (json_int_t)row->components, "passes", (json_int_t)row->passes, "warnings",
                  (json_int_t)row->warnings, "converged", row->converged, "mir",
                  isfinite(row->mir) ? json_real(row->mir) : json_null(), "seconds", row->seconds,
                  "device", text_as_utf8(cx, row->device ? row->device : ""), "message",
                  text_as_utf8(cx, row->message ? row->message : ""));
    struct staged_file file;
    enum status status = staged_open(cx, &file, "the record", entry->record_file);
    if (status == STATUS_OK && json_dumpf(record, file.stream, JSON_INDENT(2)) != 0 &&
        !ferror(file.stream))
        status = FAIL_MEMORY(cx);
    if (status == STATUS_OK)
        status = staged_commit(cx, &file, 1);
    staged_close(&file);
    json_decref(record);
    return status;
}
