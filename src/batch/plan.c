/* From the command's files to complete jobs, without reading any recording. */
#include "batch/parts.h"

#include "base/os/files.h"
#include "formats/staged_file.h"
#include "job/keys.h"
#include "job/script.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

const char *const job_state_names[JOB_STATE_COUNT] = {"pending", "done", "skipped", "failed",
                                                      "interrupted"};

/* The same for every spelling of the path. A link keeps its own name, as its outputs do. */
static const char *whole_path(struct context *cx, const char *path) {
    const char *name = basename(path);
    char real[PATH_MAX], *folder = context_format(cx, "%.*s.", (int)(name - path), path);
    return folder ? context_format(cx, "%s/%s", os_real_path(folder, real) ? real : folder, name)
                  : NULL;
}

static const char *record_stem(struct context *cx, const struct batch *batch, struct paths files) {
    uLong crc = 0;
    for (int64_t i = 0; i < files.count; i++) {
        const char *whole = whole_path(cx, files.items[i]);
        if (!whole)
            return NULL;
        crc = crc32_z(crc, (const Bytef *)whole, strlen(whole));
    }
    return context_format(cx, "%s%.100s%s-%08lx", batch->records_folder, basename(files.items[0]),
                          files.count > 1 ? "+" : "", crc);
}

enum status batch_refuse_folder(struct context *cx, const char *path) {
    if (os_facts_of(path).kind != OS_FOLDER)
        return STATUS_OK;
    return FAIL(cx, STATUS_SCRIPT, "%s is a folder; name the recordings in it, as in %s%s*.set",
                path, path, *basename(path) ? "/" : "");
}

/* A file that is no script may be a recording in a format that has no reader. */
static enum status read_script(struct context *cx, struct job *job) {
    enum status status = script_read_file(cx, job);
    const char *advice = status != STATUS_OK && path_is_listed(job->script_file)
                             ? recording_advice_on_format(cx, job->script_file)
                             : NULL;
    return advice ? FAIL(cx, status, "%s", advice) : status;
}

static enum status plan_job(const struct batch *batch, const char *set_folder, struct paths files,
                            struct batch_entry *entry) {
    struct context *cx = &entry->cx;
    struct job *job = &entry->job;
    const char *own_stem = entry->source->stem;
    /* A record that is named after the results still serves once the study has moved. */
    const char *stem = own_stem
                           ? context_format(cx, "%s%s", batch->records_folder, basename(own_stem))
                           : record_stem(cx, batch, files);
    if (!stem)
        return FAIL_MEMORY(cx);
    entry->record_file = context_format(cx, "%s.json", stem);
    entry->checkpoint_file = context_format(cx, "%s.checkpoint", stem);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(own_stem ? path_make_folders(cx, own_stem) : batch_refuse_folder(cx, entry->name));
    *job = *batch->keys;
    job->in_batch = true;
    if (recording_describes_itself(files.items[0])) {
        job->dialect = DIALECT_NO_SCRIPT;
        TRY(job_take_recordings(cx, job, files, own_stem ? own_stem : set_folder));
        entry->mixing_is_implied = !batch->keys->mixing_file;
    } else {
        job->dialect = DIALECT_CUDAICA;
        job->script_file = entry->name;
        TRY(read_script(cx, job));
    }
    job->checkpoint_is_hidden = batch->request->checkpoint && !job->checkpoint_file;
    if (job->checkpoint_is_hidden)
        job->checkpoint_file = entry->checkpoint_file;
    return job_complete(cx, job);
}

static enum status choose_share(struct context *cx, struct batch *batch) {
    const struct batch_request *request = batch->request;
    int64_t first = request->shards ? request->shard - 1 : 0;
    int64_t step = request->shards ? request->shards : 1;
    batch->share = context_alloc(cx, batch->listed_count, sizeof(struct batch_entry *));
    if (!batch->share)
        return FAIL_MEMORY(cx);
    for (int64_t i = first; i < batch->listed_count; i += step)
        batch->share[batch->count++] = &batch->listed[i];
    return STATUS_OK;
}

static enum status check_summary_is_writable(struct context *cx, const struct batch *batch) {
    TRY(staged_check(cx, "the summary", batch->csv_file));
    return staged_check(cx, "the summary", batch->html_file);
}

enum status batch_plan(struct context *cx, const struct batch_request *request,
                       const struct job *keys, struct batch *batch) {
    const char *given = request->folder;
    const char *folder =
        given ? context_format(cx, "%s%s", given, *basename(given) ? "/" : "") : "";
    *batch = (struct batch){.request = request, .keys = keys};
    if (!folder)
        return FAIL_MEMORY(cx);
    struct batch_source *file = request->jobs;
    int64_t count = 0;
    for (const struct batch_source *job = request->jobs; job; job = job->next)
        count++;
    if (!request->jobs)
        TRY(list_expand(cx, request->sources, &file, &count));
    batch->csv_file = context_format(cx, "%scudaica-summary.csv", folder);
    batch->html_file = context_format(cx, "%scudaica-summary.html", folder);
    batch->records_folder = context_format(cx, "%s.cudaica-batch/", folder);
    batch->listed = context_alloc(cx, count, sizeof *batch->listed);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(path_make_folders(cx, batch->records_folder));

    for (; file; file = file->next) {
        struct batch_entry *entry = &batch->listed[batch->listed_count++];
        entry->source = file;
        entry->name = file->path;
        entry->is_joined = file->runs.count > 1;
        struct paths files = file->runs.count ? file->runs : (struct paths){&entry->name, 1};
        if (plan_job(batch, given ? folder : NULL, files, entry) != STATUS_OK)
            entry->row = (struct batch_row){JOB_FAILED, .message = entry->cx.messages.failure};
    }
    TRY(clashes_check(cx, batch));
    if (!request->shards)
        TRY(check_summary_is_writable(cx, batch));
    return choose_share(cx, batch);
}

void batch_release(struct batch *batch) {
    for (int64_t i = 0; i < batch->listed_count; i++)
        context_release(&batch->listed[i].cx);
}
