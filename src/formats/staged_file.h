/* A file that replaces its destination whole, or not at all. */
#ifndef CUDAICA_STAGED_FILE_H
#define CUDAICA_STAGED_FILE_H

#include "formats/file_lock.h"
#include "formats/paths.h"

#include <stdio.h>

/* Starts as all zeros. Write to `stream`; staged_commit reports any error of those writes. */
struct staged_file {
    FILE *stream;
    const char *key, *path; /* as the user gave them, for messages */
    char *destination;      /* with links resolved; null for a device or pipe, written directly */
    char *temporary;
    char *earlier; /* where the file that is replaced waits, until all the new ones are in place */
    bool replaces, temporary_exists, earlier_exists, is_in_place;
    int sync_failure; /* an errno */
    struct file_lock lock;
};

/* The absolute path, with links resolved, of a file that need not exist. */
enum status staged_resolve(struct context *cx, const char *key, const char *path, char **resolved);

/* Tries whether the file could be written, and leaves it as it is. */
enum status staged_check(struct context *cx, const char *key, const char *path);

enum status staged_open(struct context *cx, struct staged_file *file, const char *key,
                        const char *path);

/* Nobody may then read the file who may not read each of its `sources`. */
void staged_keep_private(struct staged_file *file, struct paths sources);

enum status staged_write(struct context *cx, struct staged_file *file, const void *data,
                         size_t bytes);

/* Flushes the file, and gives a path from which what was written can be read. */
enum status staged_contents(struct context *cx, struct staged_file *file, const char **path);

/* Keeps other runs from committing to these destinations, until the commit or the close. */
enum status staged_lock(struct context *cx, struct staged_file *files, int count);

/* Puts all the open files in place, or none. Earlier files and new ones are never there together,
 * and the last of `files` is there only with all the others. */
enum status staged_commit(struct context *cx, struct staged_file *files, int count);

/* `guard` is called before and after the renames of every commit in the process, to keep signals
 * from ending it between them. Set it before any thread starts. */
void staged_guard_commits(void (*guard)(bool begins));

/* Must follow staged_open, whatever happened in between. */
void staged_close(struct staged_file *file);

#endif
