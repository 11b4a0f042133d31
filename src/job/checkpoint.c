/* Whether a checkpoint belongs to a job, and when it is saved. */
#include "job/checkpoint_file.h"

#include "base/os/files.h"
#include "formats/staged_file.h"
#include "job/defaults.h"
#include "job/fingerprint.h"
#include "job/preparing.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PARTS = 32 };

struct checkpoint {
    struct context *cx;
    const struct job *job;
    const char *path;
    json_t *header;
    bool precision_is_auto; /* so the header says which was taken */
    struct checkpoint_file found;

    /* The last whole pass. A stop may come inside the next, which changes the solver's own. */
    struct checkpoint_part kept[MOST_PARTS];
    size_t kept_count;
    int64_t kept_passes;
    bool unsaved, saving_fails;
    double saved_at;
};

static void put(const struct checkpoint *checkpoint, const char *name, json_t *value) {
    checkpoint->cx->arena.exhausted |= json_object_set_new(checkpoint->header, name, value) != 0;
}

static const char *unit(const struct checkpoint *checkpoint) {
    return job_has_several_runs(checkpoint->job) ? "run" : "pass";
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
    (void)os_remove(checkpoint->path);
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

static bool would_resume(struct context *cx, struct job job, json_t *stored) {
    struct recording shape;
    struct memory_need need;
    return job_follow_release(cx, &job, fingerprint_release(stored)) == STATUS_OK &&
           job_describe_input(cx, &job, &shape) == STATUS_OK &&
           job_fit_to_shape(cx, &job, &shape, &need) == STATUS_OK &&
           fingerprint_agrees(cx, stored, &job);
}

/* What is wrong with the file is for checkpoint_open to say. A batch will discard one from other
 * settings, and its job must then have today's defaults. */
enum status checkpoint_restore_defaults(struct context *cx, struct job *job) {
    struct context quiet = {0};
    struct checkpoint_file file = {0};
    if (job->checkpoint_file)
        (void)checkpoint_file_read(&quiet, job->checkpoint_file, &file);
    json_t *stored = json_object_get(file.header, "settings");
    enum release release = stored ? fingerprint_release(stored) : THIS_RELEASE;
    if (release != THIS_RELEASE && job->checkpoint_is_hidden && !would_resume(&quiet, *job, stored))
        release = THIS_RELEASE;
    json_decref(file.header);
    context_release(&quiet);
    return job_follow_release(cx, job, release);
}

/* A resumed job keeps the seed, the precision and the release that it began with, however often it
 * is stopped. */
static enum status adopt_settings(struct context *cx, const struct checkpoint *checkpoint,
                                  struct job *job) {
    json_t *stored = json_object_get(checkpoint->found.header, "settings");
    if (stored)
        put(checkpoint, "settings", json_incref(stored));
    const char *taken = json_string_value(json_object_get(checkpoint->found.header, "precision"));
    if (taken && checkpoint->precision_is_auto)
        TRY(job_change_option(cx, job, "precision", taken));
    if (job->seed_was_drawn)
        TRY(job_change_option(
            cx, job, "seed",
            context_format(cx, "%lld",
                           json_integer_value(json_object_get(checkpoint->found.header, "seed")))));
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
    checkpoint->precision_is_auto = strcmp(job_option(job, "precision"), "auto") == 0;
    TRY(read_file(cx, checkpoint));
    put(checkpoint, "settings", fingerprint_of(cx, job));
    if (checkpoint->found.header && !cx->arena.exhausted)
        TRY(check_settings(cx, checkpoint));
    if (checkpoint->found.header && !cx->arena.exhausted)
        TRY(adopt_settings(cx, checkpoint, job));
    put(checkpoint, "seed", json_integer(strtoll(job_option(job, "seed"), NULL, 10)));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status checkpoint_bind(struct checkpoint *checkpoint, const struct recording *recording,
                            uint32_t checksum) {
    if (!checkpoint)
        return STATUS_OK;
    struct context *cx = checkpoint->cx;
    const char *start = checkpoint->job->weights_in_file;
    put(checkpoint, "data",
        json_sprintf("crc32 %08" PRIx32 "%s", checksum,
                     job_fingerprint_facts(cx, checkpoint->job, recording)));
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

static enum status restore(struct checkpoint *checkpoint, cudaica_state *state) {
    const char *name;
    const void *fresh;
    size_t bytes;
    for (int part = 0; (name = cudaica_state_part(state, part, &fresh, &bytes)); part++) {
        const void *stored = checkpoint_file_take(&checkpoint->found, name, &bytes);
        if (!stored || cudaica_state_set_part(state, part, stored, bytes) != CUDAICA_OK)
            return checkpoint_refuse(checkpoint->cx, checkpoint->path,
                                     "holds a state of another shape");
    }
    return STATUS_OK;
}

enum status checkpoint_resume(struct checkpoint *checkpoint, const char *platform,
                              cudaica_state *state) {
    struct context *cx = checkpoint->cx;
    checkpoint->saved_at = monotonic_seconds();
    put(checkpoint, "platform", json_string(platform));
    if (checkpoint->precision_is_auto)
        put(checkpoint, "precision", json_string(job_option(checkpoint->job, "precision")));
    if (!checkpoint->found.header)
        return STATUS_OK;
    TRY(restore(checkpoint, state));
    context_log(cx, "Resuming after %s %" PRId64 ", from %s", unit(checkpoint),
                cudaica_state_passes(state), checkpoint->path);
    const char *then = json_string_value(json_object_get(checkpoint->found.header, "platform"));
    if (then && !was_the_same(checkpoint, "platform"))
        context_note(cx,
                     "CheckpointFile %s was written elsewhere (%s), so the result may differ by "
                     "rounding from that of one whole run",
                     checkpoint->path, then);
    return STATUS_OK;
}

static enum status save(struct context *cx, struct checkpoint *checkpoint) {
    TRY(checkpoint_file_write(cx, checkpoint->path, checkpoint->header, checkpoint->kept,
                              checkpoint->kept_count));
    checkpoint->unsaved = false;
    context_log(cx, "Saved %s %" PRId64 " in %s", unit(checkpoint), checkpoint->kept_passes,
                checkpoint->path);
    return STATUS_OK;
}

/* The history grows, so the copies are not the context's. */
static bool keep(struct checkpoint *checkpoint, const cudaica_state *state) {
    const char *name;
    const void *data;
    size_t bytes;
    for (int i = 0; (name = cudaica_state_part(state, i, &data, &bytes)); i++) {
        void *copy = i < MOST_PARTS ? realloc(checkpoint->kept[i].data, bytes + 1) : NULL;
        if (!copy)
            return false;
        checkpoint->kept[i] =
            (struct checkpoint_part){name, bytes ? memcpy(copy, data, bytes) : copy, bytes};
        checkpoint->kept_count = (size_t)i + 1;
    }
    checkpoint->kept_passes = cudaica_state_passes(state);
    return true;
}

enum status checkpoint_after_pass(struct checkpoint *checkpoint, const cudaica_state *state) {
    struct context *cx = checkpoint->cx;
    if (!keep(checkpoint, state))
        return FAIL_MEMORY(cx);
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
        !os_remove(resolved) && errno != ENOENT)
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
    if (!os_exists(checkpoint->path))
        return FAIL(cx, status, "interrupted before the first %s ended", unit(checkpoint));
    return FAIL(cx, status, "interrupted; run the same command to resume from %s",
                checkpoint->path);
}

enum status checkpoint_close(struct checkpoint *checkpoint, enum status status) {
    if (!checkpoint)
        return status;
    struct context *cx = checkpoint->cx;
    status = conclude(cx, checkpoint, status);
    for (int i = 0; i < MOST_PARTS; i++)
        free(checkpoint->kept[i].data);
    json_decref(checkpoint->header);
    json_decref(checkpoint->found.header);
    return status;
}
