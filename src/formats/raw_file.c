#include "formats/raw_file.h"

#include "base/counts.h"
#include "base/os/files.h"
#include "base/parallel.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#define ANNEX_FOLDER "/annex/objects/"
#define ANNEX_CURE "run 'datalad get' or 'git annex get' on it"
#define LFS_OPENING "version https://git-lfs"

enum { POINTER_BYTES = 1024 }; /* more than a pointer file takes */

static enum status fail_unreadable(struct context *cx, const char *key, const char *path) {
    int cause = errno;
    char target[PATH_MAX] = "";
    if (cause != ENOENT || !os_link_target(path, target))
        return FAIL(cx, STATUS_DATA, "cannot read %s %s: %s", key, path, strerror(cause));
    return FAIL(cx, STATUS_DATA,
                "cannot read %s %s: it is a link to %s, which has not been fetched%s", key, path,
                target,
                strstr(target, ANNEX_FOLDER) ? "; " ANNEX_CURE : ", or has been moved or deleted");
}

/* A dataset cloned without its content has a few lines of text in place of each large file. */
static enum status check_is_no_pointer(struct context *cx, const char *key, const char *path,
                                       int64_t bytes) {
    char text[POINTER_BYTES] = "";
    if (bytes >= POINTER_BYTES)
        return STATUS_OK;
    TRY(raw_file_read(cx, key, path, 0, bytes, text));
    bool lfs = strncmp(text, LFS_OPENING, strlen(LFS_OPENING)) == 0;
    if (lfs || strstr(text, ANNEX_FOLDER))
        return FAIL(cx, STATUS_DATA,
                    "%s %s is a %s pointer, whose content has not been fetched; %s", key, path,
                    lfs ? "Git LFS" : "git-annex", lfs ? "run 'git lfs pull'" : ANNEX_CURE);
    return STATUS_OK;
}

enum status raw_file_size(struct context *cx, const char *key, const char *path, int64_t *bytes) {
    struct os_facts file = os_facts_of(path);
    if (file.kind == OS_MISSING || !os_may_read(path))
        return fail_unreadable(cx, key, path);
    if (file.kind != OS_FILE)
        return FAIL(cx, STATUS_DATA, "%s %s is %s", key, path,
                    file.kind == OS_FOLDER ? "a directory" : "not a regular file");
    if (file.bytes == 0)
        return FAIL(cx, STATUS_DATA, "%s %s is empty", key, path);
    *bytes = file.bytes;
    return check_is_no_pointer(cx, key, path, *bytes);
}

enum { PIECE_BYTES = 4 << 20, ENDS_EARLY = -1 };

enum status raw_file_open(struct context *cx, const char *key, const char *path, int *descriptor) {
    *descriptor = os_open_to_read(path);
    if (*descriptor < 0)
        return FAIL(cx, STATUS_DATA, "cannot read %s %s: %s", key, path, strerror(errno));
    return STATUS_OK;
}

int raw_file_read_at(int descriptor, int64_t offset, int64_t bytes, void *buffer) {
    for (int64_t done = 0; done < bytes;) {
        int64_t got = os_read_at(descriptor, offset + done, bytes - done, (char *)buffer + done);
        if (got <= 0)
            return got ? errno : ENDS_EARLY;
        done += got;
    }
    return 0;
}

enum status raw_file_check_reading(struct context *cx, const char *key, const char *path,
                                   int failure) {
    if (failure)
        return FAIL(cx, STATUS_DATA, "cannot read %s %s: %s", key, path,
                    failure == ENDS_EARLY ? "it ends early" : strerror(failure));
    return STATUS_OK;
}

struct reading {
    int descriptor;
    int64_t offset, bytes;
    char *buffer;
    _Atomic int failure;
};

static void read_piece(void *shared, int64_t piece, int worker) {
    struct reading *reading = shared;
    int64_t at = piece * PIECE_BYTES;
    (void)worker;
    if (reading->failure)
        return;
    int failure = raw_file_read_at(reading->descriptor, reading->offset + at,
                                   smaller(PIECE_BYTES, reading->bytes - at), reading->buffer + at);
    if (failure)
        reading->failure = failure;
}

/* In pieces on several threads, because page faults take longer than the reading itself. */
enum status raw_file_read(struct context *cx, const char *key, const char *path, int64_t offset,
                          int64_t bytes, void *buffer) {
    struct reading reading = {.offset = offset, .bytes = bytes, .buffer = buffer};
    TRY(raw_file_open(cx, key, path, &reading.descriptor));
    int64_t pieces = (bytes + PIECE_BYTES - 1) / PIECE_BYTES;
    parallel_for(pieces > 1 ? parallel_share(cx) : 1, pieces, read_piece, &reading);
    os_close(reading.descriptor);
    return raw_file_check_reading(cx, key, path, reading.failure);
}
