/* The lock is on a hidden file of its own: the guarded one may not exist, and NFS does not share
 * locks on folders between machines. */
#include "formats/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static bool wait_for_lock(int descriptor) {
    while (flock(descriptor, LOCK_EX) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* Each holder removes the file, so whoever waited for it must start again. */
static bool was_removed(int descriptor, const char *path) {
    struct stat held, named;
    if (fstat(descriptor, &held) != 0 || stat(path, &named) != 0)
        return errno == ENOENT || errno == ESTALE;
    return held.st_ino != named.st_ino;
}

enum status file_lock_take(struct context *cx, struct file_lock *lock, const char *guarded) {
    const char *name = strrchr(guarded, '/') + 1;
    const char *path = context_format(cx, "%.*s.cudaica-lock-%08lx", (int)(name - guarded), guarded,
                                      crc32_z(0, (const Bytef *)name, strlen(name)));
    if (!path)
        return FAIL_MEMORY(cx);
    for (;;) {
        int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (descriptor < 0)
            return STATUS_OK;
        if (!wait_for_lock(descriptor) || !was_removed(descriptor, path)) {
            *lock = (struct file_lock){path, descriptor};
            return STATUS_OK;
        }
        close(descriptor);
    }
}

void file_lock_release(struct file_lock *lock) {
    if (lock->path) {
        unlink(lock->path);
        close(lock->descriptor);
    }
    *lock = (struct file_lock){0};
}
