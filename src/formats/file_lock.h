/* Makes processes, and threads, take turns at replacing a file. */
#ifndef CUDAICA_FILE_LOCK_H
#define CUDAICA_FILE_LOCK_H

#include "base/context.h"

/* Starts as all zeros. */
struct file_lock {
    const char *path; /* null unless it is held */
    int descriptor;
};

/* Waits for the turn at an absolute path. Some cluster file systems have no locks; there it
 * succeeds without one. */
enum status file_lock_take(struct context *cx, struct file_lock *lock, const char *guarded);
void file_lock_release(struct file_lock *lock);

#endif
