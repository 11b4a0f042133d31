#include "formats/staged_file.h"

#include "base/counts.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/parallel.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINKS = 40 }; /* as in Linux */

static enum status fail_writing(struct context *cx, const char *key, const char *path) {
    return FAIL(cx, STATUS_OUTPUT, "cannot write %s %s: %s", key, path, strerror(errno));
}

static enum status fail_file(struct context *cx, const struct staged_file *file) {
    return fail_writing(cx, file->key, file->path);
}

/* os_real_path does not follow a link to a file that is yet to be written. */
static enum status follow_dangling_links(struct context *cx, const char **path) {
    char target[PATH_MAX];
    for (int links = 0; links < MAX_LINKS && os_link_target(*path, target); links++) {
        int folder_length = os_root_length(target) ? 0 : (int)(basename(*path) - *path);
        *path = context_format(cx, "%.*s%s", folder_length, *path, target);
        if (!*path)
            return FAIL_MEMORY(cx);
    }
    return STATUS_OK;
}

static void (*postpone_signals)(bool begins);

void staged_guard_commits(void (*guard)(bool begins)) {
    postpone_signals = guard;
}

enum status staged_resolve(struct context *cx, const char *key, const char *path, char **resolved) {
    char real[PATH_MAX];
    if (os_real_path(path, real)) {
        *resolved = context_format(cx, "%s", real);
        return *resolved ? STATUS_OK : FAIL_MEMORY(cx);
    }
    if (errno != ENOENT || !*basename(path))
        return fail_writing(cx, key, path);
    TRY(follow_dangling_links(cx, &path));
    const char *folder = context_format(cx, "%.*s.", (int)(basename(path) - path), path);
    if (!folder)
        return FAIL_MEMORY(cx);
    if (!os_real_path(folder, real))
        return fail_writing(cx, key, path);
    *resolved = context_format(cx, "%s/%s", real, basename(path));
    return *resolved ? STATUS_OK : FAIL_MEMORY(cx);
}

/* A nameless file leaves nothing behind if the process is killed. NFS and others lack them. */
static enum status open_temporary(struct context *cx, struct staged_file *file) {
    uint64_t unique;
    if (!os_random_bytes(&unique, sizeof unique))
        return fail_file(cx, file);
    int folder_length = (int)(strrchr(file->destination, '/') - file->destination) + 1;
    char *folder = context_format(cx, "%.*s", folder_length, file->destination);
    file->temporary =
        context_format(cx, "%.*s.cudaica-%016" PRIx64, folder_length, file->destination, unique);
    file->earlier = context_format(cx, "%.*s.cudaica-%016" PRIx64 "-old-%.200s", folder_length,
                                   file->destination, unique, file->destination + folder_length);
    if (!folder || !file->temporary || !file->earlier)
        return FAIL_MEMORY(cx);
    file->stream = os_create_nameless(folder);
    if (!file->stream) {
        file->stream = os_create(file->temporary);
        file->temporary_exists = file->stream != NULL;
    }
    return file->stream ? STATUS_OK : fail_file(cx, file);
}

enum status staged_open(struct context *cx, struct staged_file *file, const char *key,
                        const char *path) {
    *file = (struct staged_file){.key = key, .path = path};
    struct os_facts old = os_facts_of(path);
    bool exists = old.kind != OS_MISSING;
    if (exists && old.kind != OS_FILE) { /* renaming onto /dev/null would destroy it */
        file->stream = fopen(path, "wbe");
        return file->stream ? STATUS_OK : fail_file(cx, file);
    }
    if (exists && !os_may_write(path) && errno != ENOENT) /* another run may be replacing it */
        return fail_file(cx, file);

    TRY(staged_resolve(cx, key, path, &file->destination));
    TRY(open_temporary(cx, file));
    file->replaces = exists;
    if (exists)
        os_set_permissions(file->stream, old.permissions);
    return STATUS_OK;
}

void staged_keep_private(struct staged_file *file, struct paths sources) {
    for (int64_t i = 0; file->destination && i < sources.count; i++)
        os_keep_as_private_as(file->stream, sources.items[i], !file->replaces);
}

enum status staged_check(struct context *cx, const char *key, const char *path) {
    struct staged_file trial;
    enum status status = staged_open(cx, &trial, key, path);
    staged_close(&trial);
    return status;
}

enum status staged_write(struct context *cx, struct staged_file *file, const void *data,
                         size_t bytes) {
    return fwrite(data, 1, bytes, file->stream) == bytes ? STATUS_OK : fail_file(cx, file);
}

static enum status flush(struct context *cx, struct staged_file *file) {
    return fflush(file->stream) != 0 || ferror(file->stream) ? fail_file(cx, file) : STATUS_OK;
}

static void sync_one(void *files, int64_t index, int worker) {
    struct staged_file *file = (struct staged_file *)files + index;
    (void)worker;
    file->sync_failure = file->destination && !os_sync(file->stream) ? errno : 0;
}

/* Side by side, as each waits for the disk. */
static enum status flush_to_disk(struct context *cx, struct staged_file *files, int count) {
    int staged = 0;
    for (struct staged_file *file = files; file < files + count; file++) {
        TRY(file->stream ? flush(cx, file) : STATUS_OK);
        staged += file->destination != NULL;
    }
    parallel_for((int)smaller(staged, MAX_WORKERS), count, sync_one, files);
    for (struct staged_file *file = files; file < files + count; file++)
        if (file->sync_failure) {
            errno = file->sync_failure;
            return fail_file(cx, file);
        }
    return STATUS_OK;
}

static const char *nameless_path(struct context *cx, const struct staged_file *file) {
    char path[PATH_MAX];
    os_path_of_nameless(file->stream, path);
    return context_format(cx, "%s", path);
}

enum status staged_contents(struct context *cx, struct staged_file *file, const char **path) {
    TRY(flush(cx, file));
    *path = file->temporary_exists ? file->temporary : nameless_path(cx, file);
    return *path ? STATUS_OK : FAIL_MEMORY(cx);
}

static enum status give_temporary_name(struct context *cx, struct staged_file *file) {
    if (!os_give_name(file->stream, file->temporary))
        return fail_file(cx, file);
    file->temporary_exists = true;
    return STATUS_OK;
}

/* In the order of their paths, so that no two runs wait for each other. */
enum status staged_lock(struct context *cx, struct staged_file *files, int count) {
    for (const char *previous = "";;) {
        struct staged_file *next = NULL;
        for (struct staged_file *file = files; file < files + count; file++)
            if (file->destination && strcmp(file->destination, previous) > 0 &&
                (!next || strcmp(file->destination, next->destination) < 0))
                next = file;
        if (!next)
            return STATUS_OK;
        if (!next->lock.path)
            TRY(file_lock_take(cx, &next->lock, next->destination));
        previous = next->destination;
    }
}

static enum status move_earlier_aside(struct context *cx, struct staged_file *file) {
    file->earlier_exists = os_rename(file->destination, file->earlier);
    return file->earlier_exists || errno == ENOENT ? STATUS_OK : fail_file(cx, file);
}

static enum status put_in_place(struct context *cx, struct staged_file *files, int count) {
    for (struct staged_file *file = files; file < files + count; file++)
        if (file->destination && !file->temporary_exists)
            TRY(give_temporary_name(cx, file));
    for (int i = count - 1; i >= 0 && count > 1; i--) /* one file alone is replaced in one step */
        if (files[i].destination)
            TRY(move_earlier_aside(cx, &files[i]));
    for (struct staged_file *file = files; file < files + count; file++) {
        if (file->destination && !os_rename(file->temporary, file->destination))
            return fail_file(cx, file);
        file->is_in_place = file->destination != NULL;
        file->temporary_exists = false;
    }
    return STATUS_OK;
}

/* It stops at its first failure, since going on would mix the two runs. */
static bool put_earlier_back(const struct staged_file *files, int count) {
    for (int i = count - 1; i >= 0; i--)
        if (files[i].is_in_place && !os_remove(files[i].destination))
            return false;
    for (int i = 0; i < count; i++)
        if (files[i].earlier_exists && !os_rename(files[i].earlier, files[i].destination))
            return false;
    return true;
}

static void drop_hidden_files(struct staged_file *file) {
    if (file->temporary_exists)
        os_remove(file->temporary);
    file->temporary_exists = false;
    file_lock_release(&file->lock);
}

static enum status replace(struct context *cx, struct staged_file *files, int count) {
    enum status status = put_in_place(cx, files, count);
    if (status != STATUS_OK && !put_earlier_back(files, count))
        context_set_failure(cx, "%s; earlier results are kept as hidden .cudaica-*-old-* files",
                            cx->messages.failure);
    for (struct staged_file *file = files; file < files + count; file++) {
        if (status == STATUS_OK && file->earlier_exists)
            os_remove(file->earlier);
        drop_hidden_files(file);
    }
    return status;
}

enum status staged_commit(struct context *cx, struct staged_file *files, int count) {
    TRY(flush_to_disk(cx, files, count));
    if (count > 1)
        TRY(staged_lock(cx, files, count));
    if (postpone_signals)
        postpone_signals(true);
    enum status status = replace(cx, files, count);
    if (postpone_signals)
        postpone_signals(false);
    return status;
}

void staged_close(struct staged_file *file) {
    if (file->stream)
        fclose(file->stream);
    drop_hidden_files(file);
    *file = (struct staged_file){0};
}
