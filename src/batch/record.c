/* What a batch remembers of each job, to skip it next time and to merge the shards' summaries.
 * A record that cannot be understood only makes its job run again. */
#include "batch/parts.h"

#include "base/os/files.h"
#include "base/parallel.h"
#include "base/text.h"
#include "formats/staged_file.h"
#include "job/defaults.h"
#include "report/verdict.h"

#include <math.h>
#include <string.h>

enum { RECORD_VERSION = 1 };

static json_t *digests(struct context *cx, const struct job *job, enum key_role role) {
    json_t *object = json_object();
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        if (key->role == role && !key->incidental && key_path(job, key))
            cx->arena.exhausted |=
                json_object_set_new(object, key->names[0],
                                    fingerprint_of_file(cx, key_path(job, key))) != 0;
    return object;
}

/* A stop must not make a finished job look unfinished. */
static json_t *output_digests(struct context *cx, const struct job *job) {
    struct context unstoppable = {0};
    json_t *object = digests(&unstoppable, job, KEY_OUTPUT);
    cx->arena.exhausted |= unstoppable.arena.exhausted;
    context_release(&unstoppable);
    return object;
}

struct digesting {
    const struct context *cx;
    struct paths files;
    json_t **digests;
    _Atomic bool lacks_memory;
};

static void digest_one(void *shared, int64_t index, int worker) {
    struct digesting *work = shared;
    struct context own = {.stop = work->cx->stop};
    (void)worker;
    work->digests[index] = fingerprint_of_file(&own, work->files.items[index]);
    work->lacks_memory |= own.arena.exhausted;
    context_release(&own);
}

/* Of all that is read besides DataFile. */
static json_t *companion_digests(struct context *cx, const char *data_file,
                                 const struct input *input) {
    struct digesting work = {.cx = cx};
    for (int64_t i = 0; i < input->files.count; i++)
        if (strcmp(input->files.items[i], data_file) != 0)
            paths_add(cx, &work.files, input->files.items[i]);
    for (int64_t i = 0; i < input->sidecars.count; i++)
        paths_add(cx, &work.files, input->sidecars.items[i]);
    work.digests = context_alloc(cx, work.files.count, sizeof(json_t *));
    if (!work.digests)
        return NULL;
    parallel_for(parallel_share(cx), work.files.count, digest_one, &work);
    cx->arena.exhausted |= work.lacks_memory;
    json_t *array = json_array();
    for (int64_t i = 0; i < work.files.count; i++)
        cx->arena.exhausted |= json_array_append_new(array, work.digests[i]) != 0;
    return array;
}

json_t *record_identity(struct context *cx, const struct job *job, const struct input *input) {
    struct job asked = *job;
    cx->arena.exhausted |= job_suit_format(cx, &asked, input) != STATUS_OK;
    json_t *identity = json_pack("{s:o, s:o, s:o}", "settings", fingerprint_of(cx, &asked),
                                 "inputs", digests(cx, job, KEY_INPUT), "samples",
                                 companion_digests(cx, job->data_file, input));
    cx->arena.exhausted |= !identity;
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
    const json_t *stability = json_object_get(record, "stability");
    row->stability = json_is_number(stability) ? json_number_value(stability) : NAN;
    row->device = context_format(cx, "%s", device);
    row->message = context_format(cx, "%s", message);
    const char *verdict = json_string_value(json_object_get(record, "verdict"));
    row->verdict = converged || !row_has_result(row) ? NULL : verdict_name(VERDICT_POOR);
    for (int known = VERDICT_SOUND; known <= VERDICT_POOR && verdict; known++)
        if (strcmp(verdict, verdict_name((enum verdict)known)) == 0)
            row->verdict = verdict_name((enum verdict)known);
    return !cx->arena.exhausted;
}

static bool outputs_are_whole(struct context *cx, const struct batch_entry *entry,
                              const json_t *record) {
    json_t *found = output_digests(cx, &entry->job), *stored = json_object_get(record, "outputs");
    if (entry->mixing_is_implied && !json_object_get(stored, "MixingFile"))
        json_object_del(found, "MixingFile");
    if (strcmp(job_option(&entry->job, "extended"), "auto") == 0 &&
        !json_object_get(stored, "SignFile"))
        json_object_del(found, "SignFile"); /* the rule stayed logistic */
    static const char *const amended[] = {"ReportFile", "HtmlFile"};
    for (size_t i = 0; entry->source->stem && i < sizeof amended / sizeof *amended; i++)
        if (json_is_string(json_object_get(found, amended[i])))
            json_object_set(found, amended[i], json_object_get(stored, amended[i]));
    bool whole = json_equal(found, stored);
    json_decref(found);
    return whole;
}

static bool replaces_its_start(const struct job *job) {
    return paths_are_one_file(job->weights_in_file, job->weights_out_file);
}

static bool is_among(const json_t *digest, const json_t *digests) {
    for (size_t i = 0; i < json_array_size(digests); i++)
        if (json_equal(digest, json_array_get(digests, i)))
            return true;
    return false;
}

/* Earlier releases read fewer of a recording's sidecars, and for a lone set kept only the digest of
 * its .fdt, or null. */
static bool has_same_companions(const json_t *stored, const json_t *current) {
    const json_t *then = json_object_get(stored, "samples");
    const json_t *now = json_object_get(current, "samples");
    if (fingerprint_release(json_object_get(stored, "settings")) == THIS_RELEASE)
        return json_equal(then, now);
    for (size_t i = 0; i < json_array_size(then); i++)
        if (!is_among(json_array_get(then, i), now))
            return false;
    return !json_is_string(then) || is_among(then, now);
}

static bool has_same_settings(struct context *cx, struct job job, const struct input *input,
                              json_t *stored) {
    return job_follow_release(cx, &job, fingerprint_release(stored)) == STATUS_OK &&
           job_suit_format(cx, &job, input) == STATUS_OK && fingerprint_agrees(cx, stored, &job);
}

/* Starting weights that the job itself replaced are checked as one of its outputs. */
static bool is_same_job(struct context *cx, const struct job *job, const struct input *input,
                        const json_t *stored, const json_t *current) {
    json_t *inputs = json_copy(json_object_get(current, "inputs"));
    json_t *start = json_object_get(json_object_get(stored, "inputs"), "WeightsInFile");
    if (start && replaces_its_start(job))
        json_object_set(inputs, "WeightsInFile", start);
    bool same = json_equal(inputs, json_object_get(stored, "inputs")) &&
                has_same_companions(stored, current) &&
                has_same_settings(cx, *job, input, json_object_get(stored, "settings"));
    json_decref(inputs);
    return same;
}

bool record_recall(struct context *cx, struct batch_entry *entry, const struct input *input,
                   const json_t *identity) {
    struct batch_row row = {0};
    json_t *record = json_load_file(entry->record_file, 0, NULL);
    bool holds =
        json_integer_value(json_object_get(record, "version")) == RECORD_VERSION &&
        is_same_job(cx, &entry->job, input, json_object_get(record, "identity"), identity) &&
        read_row(&entry->cx, record, &row) &&
        (!row_has_result(&row) || outputs_are_whole(cx, entry, record));
    json_decref(record);
    if (holds)
        entry->row = row;
    return holds;
}

bool record_recall_refusal(struct batch_entry *entry) {
    struct batch_row row = {0};
    json_t *record = json_load_file(entry->record_file, 0, NULL);
    bool holds = json_is_null(json_object_get(record, "identity")) &&
                 read_row(&entry->cx, record, &row) && row.state == JOB_FAILED;
    json_decref(record);
    if (holds)
        entry->row = row;
    return holds;
}

bool record_has_result(const struct batch_entry *entry) {
    json_t *record = json_load_file(entry->record_file, 0, NULL);
    bool has = json_is_object(json_object_get(record, "outputs"));
    json_decref(record);
    return has;
}

enum status record_write(struct context *cx, const struct batch_entry *entry, json_t *identity,
                         json_t *outputs) {
    const struct batch_row *row = &entry->row;
    json_t *record = json_pack(
        "{s:i, s:O, s:O, s:s, s:I, s:I, s:I, s:I, s:b, s:o, s:f, s:s, s:s, s:s?, s:o}", "version",
        RECORD_VERSION, "identity", identity, "outputs",
        row_has_result(row) ? outputs : json_null(), "status", job_state_names[row->state], "rank",
        (json_int_t)row->rank, "components", (json_int_t)row->components, "passes",
        (json_int_t)row->passes, "warnings", (json_int_t)row->warnings, "converged", row->converged,
        "mir", isfinite(row->mir) ? json_real(row->mir) : json_null(), "seconds", row->seconds,
        "device", text_as_utf8(cx, row->device ? row->device : ""), "message",
        text_as_utf8(cx, row->message ? row->message : ""), "verdict", row->verdict, "stability",
        row_has_result(row) && isfinite(row->stability) ? json_real(row->stability) : json_null());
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
