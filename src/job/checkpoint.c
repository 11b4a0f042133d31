/* Whether a checkpoint belongs to a job, and when it is saved. */
#include "job/checkpoint_file.h"

#include "formats/staged_file.h"
#include "job/fingerprint.h"

#include <cblas.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { OUTCOME_PARTS = 2 }; /* the restarts and the history */

struct checkpoint {
    struct context *cx;
    const struct job *job;
    const char *path;
    const struct decomposition *so_far;
    json_t *header;
    struct checkpoint_file found;

    /* The last whole pass. A stop may come inside the next, which changes the solver's own. */
    struct state_part *kept;
    size_t kept_count;
    struct training_outcome outcome;
    bool unsaved, saving_fails;
    double saved_at;
};

static void put(const struct checkpoint *checkpoint, const char *name, json_t *value) {
    checkpoint->cx->arena.exhausted |= json_object_set_new(checkpoint->header, name, value) != 0;
}

static bool was_the_same(const struct checkpoint *checkpoint, const char *name) {
    return json_equal(json_object_get(checkpoint->found.header, name),
                      json_object_get(checkpoint->header, name));
}

/* A file that the user named is the user's to remove. */
static enum status reject(struct context *cx, struct checkpoint *checkpoint, const char *reason) {
    if (!checkpoint->job->checkpoint_is_hidden || !reason)
        return checkpoint_refuse(cx, checkpoint->path, reason);
    context_note(cx, "starting afresh, because the batch's checkpoint %s", reason);
    json_decref(checkpoint->found.header);
    checkpoint->found = (struct checkpoint_file){0};
    (void)unlink(checkpoint->path);
    return STATUS_OK;
}

static enum status check_settings(struct context *cx, struct checkpoint *checkpoint) {
    const char *difference =
        fingerprint_difference(cx, json_object_get(checkpoint->found.header, "settings"),
                               json_object_get(checkpoint->header, "settings"));
    if (!difference)
        return STATUS_OK;
    return reject(cx, checkpoint, context_format(cx, "is from other settings: %s", difference));
}

static enum status read_file(struct context *cx, struct checkpoint *checkpoint) {
    enum status status = checkpoint_file_read(cx, checkpoint->path, &checkpoint->found);
    if (status == STATUS_DATA && checkpoint->job->checkpoint_is_hidden)
        return reject(cx, checkpoint, "cannot be read");
    return status;
}

/* A resumed job keeps the seed and the defaults that it began with, however often it is stopped. */
static enum status adopt_settings(struct context *cx, const struct checkpoint *checkpoint,
                                  struct job *job) {
    json_t *stored = json_object_get(checkpoint->found.header, "settings");
    json_t *current = json_object_get(checkpoint->header, "settings");
    TRY(fingerprint_restore_defaults(cx, stored, current, job));
    if (stored)
        put(checkpoint, "settings", json_incref(stored));
    if (job->seed_was_drawn)
        job->options.seed = json_integer_value(json_object_get(checkpoint->found.header, "seed"));
    return STATUS_OK;
}

enum status checkpoint_open(struct context *cx, struct job *job, struct checkpoint **opened) {
    if (!job->checkpoint_file)
        return STATUS_OK;
    struct checkpoint *checkpoint = *opened = context_alloc(cx, 1, sizeof *checkpoint);
    if (!checkpoint)
        return FAIL_MEMORY(cx);
    *checkpoint = (struct checkpoint){
        .cx = cx, .job = job, .path = job->checkpoint_file, .header = json_object()};
    TRY(read_file(cx, checkpoint));
    put(checkpoint, "settings", fingerprint_of(cx, job));
    if (checkpoint->found.header && !cx->arena.exhausted)
        TRY(check_settings(cx, checkpoint));
    if (checkpoint->found.header && !cx->arena.exhausted)
        TRY(adopt_settings(cx, checkpoint, job));
    put(checkpoint, "seed", json_integer(job->options.seed));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status checkpoint_bind(struct checkpoint *checkpoint, const struct recording *recording,
                            const struct decomposition *so_far) {
    if (!checkpoint)
        return STATUS_OK;
    struct context *cx = checkpoint->cx;
    const char *start = checkpoint->job->weights_in_file;
    checkpoint->so_far = so_far;
    put(checkpoint, "data", json_sprintf("crc32 %08" PRIx32, recording_checksum(recording)));
    put(checkpoint, "start", start ? fingerprint_of_file(cx, start) : json_null());
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(context_check_stop(cx));
    if (checkpoint->found.header && !was_the_same(checkpoint, "data"))
        return reject(cx, checkpoint, "is from other data");
    if (checkpoint->found.header && !was_the_same(checkpoint, "start"))
        return reject(cx, checkpoint, "is from another WeightsInFile");
    return STATUS_OK;
}

/* What decides the rounding. A GPU counts by its model, not its number. */
static json_t *describe_platform(const struct decomposition *so_far) {
    const char *model = strchr(so_far->device, '(');
    return json_sprintf(PACKAGE_STRING ", %s kernels of OpenBLAS, %s%s, engine %s",
                        openblas_get_corename(), model ? "GPU " : "CPU", model ? model : "",
                        so_far->engine);
}

static bool take_part(struct checkpoint_file *file, const struct state_part *part) {
    size_t bytes;
    const void *stored = checkpoint_file_take(file, part->name, &bytes);
    if (!stored || bytes != part->bytes)
        return false;
    memcpy(part->data, stored, bytes);
    return true;
}

static enum status restore(struct context *cx, struct checkpoint *checkpoint,
                           const struct solver_state *state) {
    struct training_outcome *outcome = state->outcome;
    struct state_part restarts = {"restarts", &outcome->restarts, sizeof outcome->restarts};
    bool fits = true;
    size_t bytes;
    for (size_t i = 0; i <= state->count && fits; i++)
        fits = take_part(&checkpoint->found, i < state->count ? &state->parts[i] : &restarts);
    const void *history = fits ? checkpoint_file_take(&checkpoint->found, "history", &bytes) : NULL;
    if (!history || bytes % sizeof *outcome->history != 0)
        return checkpoint_refuse(cx, checkpoint->path, "holds a state of another shape");
    outcome->passes = outcome->history_room = (int64_t)(bytes / sizeof *outcome->history);
    outcome->history = context_alloc(cx, outcome->passes, sizeof *outcome->history);
    if (!outcome->history)
        return FAIL_MEMORY(cx);
    memcpy(outcome->history, history, bytes);
    return STATUS_OK;
}

static enum status make_room(struct context *cx, struct checkpoint *checkpoint,
                             const struct solver_state *state) {
    checkpoint->kept_count = state->count + OUTCOME_PARTS;
    checkpoint->kept = context_alloc(cx, (int64_t)checkpoint->kept_count, sizeof *checkpoint->kept);
    for (size_t i = 0; i < state->count && checkpoint->kept; i++) {
        checkpoint->kept[i] = state->parts[i];
        checkpoint->kept[i].data = context_alloc(cx, (int64_t)state->parts[i].bytes, 1);
    }
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status checkpoint_resume(struct checkpoint *checkpoint, const struct solver_state *state) {
    if (!checkpoint)
        return STATUS_OK;
    struct context *cx = checkpoint->cx;
    checkpoint->saved_at = monotonic_seconds();
    put(checkpoint, "platform", describe_platform(checkpoint->so_far));
    TRY(make_room(cx, checkpoint, state));
    if (!checkpoint->found.header)
        return STATUS_OK;
    TRY(restore(cx, checkpoint, state));
    context_log(cx, "Resuming after pass %" PRId64 ", from %s", state->outcome->passes,
                checkpoint->path);
    const char *then = json_string_value(json_object_get(checkpoint->found.header, "platform"));
    if (then && !was_the_same(checkpoint, "platform"))
        context_note(cx,
                     "CheckpointFile %s was written elsewhere (%s), so the result may differ by "
                     "rounding from that of one whole run",
                     checkpoint->path, then);
    return STATUS_OK;
}

static enum status save(struct context *cx, struct checkpoint *checkpoint) {
    struct training_outcome *outcome = &checkpoint->outcome;
    struct state_part *last = checkpoint->kept + checkpoint->kept_count - OUTCOME_PARTS;
    last[0] = (struct state_part){"restarts", &outcome->restarts, sizeof outcome->restarts};
    last[1] = (struct state_part){"history", outcome->history,
                                  (size_t)outcome->passes * sizeof *outcome->history};
    TRY(checkpoint_file_write(cx, checkpoint->path, checkpoint->header, checkpoint->kept,
                              checkpoint->kept_count));
    checkpoint->unsaved = false;
    context_log(cx, "Saved pass %" PRId64 " in %s", outcome->passes, checkpoint->path);
    return STATUS_OK;
}

enum status checkpoint_after_pass(struct checkpoint *checkpoint, const struct solver_state *state) {
    if (!checkpoint)
        return STATUS_OK;
    struct context *cx = checkpoint->cx;
    for (size_t i = 0; i < state->count; i++)
        memcpy(checkpoint->kept[i].data, state->parts[i].data, state->parts[i].bytes);
    checkpoint->outcome = *state->outcome; /* a pass under way leaves the history alone */
    checkpoint->unsaved = true;
    if (monotonic_seconds() - checkpoint->saved_at < checkpoint->job->checkpoint_seconds)
        return STATUS_OK;
    /* A checkpoint that cannot be saved must not end the training that it protects. */
    bool failed = save(cx, checkpoint) != STATUS_OK;
    if (failed && !checkpoint->saving_fails)
        context_note(cx, "%s; training goes on", cx->messages.failure);
    checkpoint->saving_fails = failed;
    checkpoint->saved_at = monotonic_seconds();
    return STATUS_OK;
}

static void remove_file(struct context *cx, const char *path) {
    char *resolved; /* saving wrote through any link */
    if (staged_resolve(cx, "CheckpointFile", path, &resolved) == STATUS_OK &&
        unlink(resolved) != 0 && errno != ENOENT)
        context_note(cx, "cannot remove CheckpointFile %s: %s", path, strerror(errno));
}

static enum status conclude(struct context *cx, struct checkpoint *checkpoint, enum status status) {
    if (status == STATUS_OK)
        remove_file(cx, checkpoint->path);
    if (status == STATUS_OUTPUT && checkpoint->unsaved) {
        const char *cause = context_format(cx, "%s", cx->messages.failure);
        if (cause && save(cx, checkpoint) != STATUS_OK)
            return FAIL(cx, status, "%s", cause);
    }
    if (status != STATUS_INTERRUPTED)
        return status;
    if (checkpoint->unsaved)
        TRY(save(cx, checkpoint));
    if (access(checkpoint->path, F_OK) != 0)
        return FAIL(cx, status, "interrupted before the first pass ended");
    return FAIL(cx, status, "interrupted; run the same command to resume from %s",
                checkpoint->path);
}

enum status checkpoint_close(struct checkpoint *checkpoint, enum status status) {
    if (!checkpoint)
        return status;
    struct context *cx = checkpoint->cx;
    status = conclude(cx, checkpoint, status);
    json_decref(checkpoint->header);
    json_decref(checkpoint->found.header);
    return status;
}
