#include "base/os/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static enum os_kind kind_of(mode_t mode) {
    if (S_ISREG(mode))
        return OS_FILE;
    if (S_ISDIR(mode))
        return OS_FOLDER;
    return S_ISCHR(mode) || S_ISFIFO(mode) ? OS_DEVICE_OR_PIPE : OS_OTHER;
}

struct os_facts os_facts_of(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return (struct os_facts){.kind = OS_MISSING};
    return (struct os_facts){kind_of(file.st_mode), file.st_size, file.st_mode & 0777, file.st_dev,
                             file.st_ino};
}

bool os_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool os_may_read(const char *path) {
    return access(path, R_OK) == 0;
}

bool os_may_write(const char *path) {
    return access(path, W_OK) == 0;
}

bool os_is_listed(const char *path) {
    struct stat entry;
    return lstat(path, &entry) == 0;
}

bool os_link_target(const char *path, char target[PATH_MAX]) {
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool os_real_path(const char *path, char real[PATH_MAX]) {
    return realpath(path, real) != NULL;
}

size_t os_root_length(const char *path) {
    return *path == '/';
}

bool os_is_separator(char character) {
    return character == '/';
}

const char *os_path_for_libraries(const char *path) {
    return path;
}

int os_compare_paths(const char *one, const char *other) {
    return strcmp(one, other);
}

bool os_make_folder(const char *path) {
    return mkdir(path, 0777) == 0;
}

bool os_remove_folder(const char *path) {
    return rmdir(path) == 0;
}

bool os_remove(const char *path) {
    return unlink(path) == 0;
}

bool os_rename(const char *from, const char *to) {
    return rename(from, to) == 0;
}

struct os_listing *os_list(const char *folder) {
    return (struct os_listing *)opendir(folder);
}

const char *os_next_name(struct os_listing *listing) {
    const struct dirent *entry = listing ? readdir((DIR *)listing) : NULL;
    return entry ? entry->d_name : NULL;
}

void os_end_listing(struct os_listing *listing) {
    if (listing)
        closedir((DIR *)listing);
}

int os_open_to_read(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC);
}

int64_t os_read_at(int descriptor, int64_t offset, int64_t bytes, void *buffer) {
    return TEMP_FAILURE_RETRY(pread(descriptor, buffer, (size_t)bytes, offset));
}

void os_close(int descriptor) {
    close(descriptor);
}

const void *os_map(int descriptor, int64_t bytes) {
    void *memory = mmap(NULL, (size_t)bytes, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void os_unmap(const void *memory, int64_t bytes) {
    munmap((void *)memory, (size_t)bytes);
}

FILE *os_create(const char *path) {
    return fopen(path, "wbxe");
}

FILE *os_create_nameless(const char *folder) {
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

void os_path_of_nameless(FILE *file, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "/proc/self/fd/%d", fileno(file));
}

bool os_give_name(FILE *nameless, const char *path) {
    char own[PATH_MAX];
    os_path_of_nameless(nameless, own);
    return linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

void os_set_permissions(FILE *file, unsigned permissions) {
    (void)fchmod(fileno(file), permissions); /* some file systems have none */
}

void os_keep_as_private_as(FILE *file, const char *model, bool is_new) {
    struct stat own, theirs;
    if (fstat(fileno(file), &own) != 0 || stat(model, &theirs) != 0)
        return;
    bool all_may_read = theirs.st_mode & S_IROTH;
    bool group_may_read =
        (theirs.st_mode & S_IRGRP) && (all_may_read || own.st_gid == theirs.st_gid ||
                                       fchown(fileno(file), (uid_t)-1, theirs.st_gid) == 0);
    mode_t others = (group_may_read ? S_IRWXG : 0) | (all_may_read ? S_IRWXO : 0);
    os_set_permissions(file, own.st_mode & (S_IRWXU | (is_new ? others & theirs.st_mode : others)));
}

void os_begin_sync(FILE *file, int64_t offset, int64_t bytes) {
    sync_file_range(fileno(file), offset, bytes, SYNC_FILE_RANGE_WRITE);
}

bool os_sync(FILE *file) {
    return fsync(fileno(file)) == 0;
}

/* Each holder removes the file, so whoever waited for it must start again. */
static bool was_removed(int descriptor, const char *path) {
    struct stat held, named;
    if (fstat(descriptor, &held) != 0 || stat(path, &named) != 0)
        return errno == ENOENT || errno == ESTALE;
    return held.st_ino != named.st_ino;
}

int os_lock(const char *path) {
    for (;;) {
        int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (descriptor < 0 || TEMP_FAILURE_RETRY(flock(descriptor, LOCK_EX)) != 0 ||
            !was_removed(descriptor, path))
            return descriptor;
        close(descriptor);
    }
}

void os_unlock(const char *path, int descriptor) {
    unlink(path);
    close(descriptor);
}

int os_obstacle_to_locking(const char *path) {
    int descriptor = os_open_to_read(path);
    if (descriptor < 0)
        return 0;
    int cause = flock(descriptor, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
    close(descriptor);
    return cause;
}
