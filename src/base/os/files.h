/* Files and folders. Paths are UTF-8. A function that fails leaves the cause in errno. */
#ifndef CUDAICA_OS_FILES_H
#define CUDAICA_OS_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum os_kind { OS_MISSING, OS_FILE, OS_FOLDER, OS_DEVICE_OR_PIPE, OS_OTHER };

struct os_facts {
    enum os_kind kind;
    int64_t bytes;
    unsigned permissions;
    uint64_t volume, number; /* together, the same under every name of one file */
};

/* These follow links. */
struct os_facts os_facts_of(const char *path);
bool os_exists(const char *path);
bool os_may_read(const char *path);
bool os_may_write(const char *path);

/* True also for a link whose target is missing. */
bool os_is_listed(const char *path);

/* False unless the path is a link. */
bool os_link_target(const char *path, char target[PATH_MAX]);

/* The absolute path of something that exists, with links resolved and '/' between its parts. */
bool os_real_path(const char *path, char real[PATH_MAX]);

/* How much of the path names a root, such as "/" or "C:\"; 0 for a relative path. To split a path
 * that a user gave, call basename: Windows has two separators. */
size_t os_root_length(const char *path);
bool os_is_separator(char character);

/* The path as matio and HDF5 need it, which open files themselves: Windows marks a long one. It
 * lasts until this thread asks again. */
const char *os_path_for_libraries(const char *path);

/* Whether two spellings differ only in what the system ignores; 0 if so, as from strcmp. */
int os_compare_paths(const char *one, const char *other);

bool os_make_folder(const char *path);
bool os_remove_folder(const char *path);
bool os_remove(const char *path);

/* Replaces any file at `to`, in one step. */
bool os_rename(const char *from, const char *to);

/* The names in a folder, in no order. A null listing is empty. */
struct os_listing *os_list(const char *folder);
const char *os_next_name(struct os_listing *listing);
void os_end_listing(struct os_listing *listing);

/* A descriptor, or -1. os_read_at may run on several threads, and returns the bytes read or -1. */
int os_open_to_read(const char *path);
int64_t os_read_at(int descriptor, int64_t offset, int64_t bytes, void *buffer);
void os_close(int descriptor);

/* The first bytes of a file that has so many, as read-only memory; null if that fails. */
const void *os_map(int descriptor, int64_t bytes);
void os_unmap(const void *memory, int64_t bytes);

/* A temporary file, which must not exist yet. It can be renamed and removed while it is open. */
FILE *os_create(const char *path);

/* A file in that folder which vanishes with the process, unless it is given a name. Many file
 * systems have none. */
FILE *os_create_nameless(const char *folder);
void os_path_of_nameless(FILE *file, char path[PATH_MAX]);
bool os_give_name(FILE *nameless, const char *path);

void os_set_permissions(FILE *file, unsigned permissions);

/* Takes all access from those who may not read the file `model`. A file that `is_new` also gives
 * nobody else more than the model does. */
void os_keep_as_private_as(FILE *file, const char *model, bool is_new);

/* Advice to start taking these bytes to the disk, so that os_sync has less to wait for. */
void os_begin_sync(FILE *file, int64_t offset, int64_t bytes);

/* Waits until what was flushed is on the disk. */
bool os_sync(FILE *file);

/* Waits for the turn at a file that exists only while it is held. Returns a descriptor, or -1 if
 * the file cannot be made. Where the file system has no locks, nobody waits. */
int os_lock(const char *path);
void os_unlock(const char *path, int descriptor);

/* Why a reader could not lock this file, as an errno; 0 if it could. */
int os_obstacle_to_locking(const char *path);

#endif
