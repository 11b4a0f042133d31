/* The lock is on a hidden file of its own: the guarded one may not exist, and NFS does not share
 * locks on folders between machines. */
#include "formats/file_lock.h"

#include "base/os/files.h"

#include <string.h>
#include <zlib.h>

enum status file_lock_take(struct context *cx, struct file_lock *lock, const char *guarded) {
    const char *name = strrchr(guarded, '/') + 1;
    const char *path = context_format(cx, "%.*s.cudaica-lock-%08lx", (int)(name - guarded), guarded,
                                      crc32_z(0, (const Bytef *)name, strlen(name)));
    if (!path)
        return FAIL_MEMORY(cx);
    int descriptor = os_lock(path);
    if (descriptor >= 0)
        *lock = (struct file_lock){path, descriptor};
    return STATUS_OK;
}

void file_lock_release(struct file_lock *lock) {
    if (lock->path)
        os_unlock(lock->path, lock->descriptor);
    *lock = (struct file_lock){0};
}
