/* Preloaded into cudaica, to upset the rename whose number is UPSET_AT. Another thread gets
 * UPSET_SIGNAL; without one the rename fails, as do the next UPSET_MORE. The process stops once
 * the file that STOP_AFTER_RENAMING names is in place. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* Stands for a thread of OpenBLAS or CUDA, which blocks no signal. */
static void *signal_self(void *unused) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    raise(setting("UPSET_SIGNAL"));
    return unused;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those are reserved */
int rename(const char *from, const char *to) {
    static _Atomic int renames;
    int past = ++renames - setting("UPSET_AT");
    pthread_t thread;
    if (setting("UPSET_SIGNAL")) {
        if (past == 0 && pthread_create(&thread, NULL, signal_self, NULL) == 0)
            pthread_join(thread, NULL);
    } else if (past >= 0 && past <= setting("UPSET_MORE")) {
        errno = EIO;
        return -1;
    }
    int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
    const char *awaited = getenv("STOP_AFTER_RENAMING"), *slash = strrchr(to, '/');
    if (awaited && slash && strcmp(slash + 1, awaited) == 0)
        raise(SIGSTOP);
    return result;
}
