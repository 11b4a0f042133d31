/* The functions of GNU's C library that this project uses and Windows's lacks. The build includes
 * this before every C file. */
#ifndef CUDAICA_OS_LIBC_H
#define CUDAICA_OS_LIBC_H

#define _CRT_RAND_S /* NOLINT(bugprone-reserved-identifier): it asks for rand_s */

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#undef PATH_MAX
#define PATH_MAX 4096

#define EDQUOT ENOSPC

#define basename os_basename
char *basename(const char *path);

char *strsep(char **text, const char *separators);
char *strcasestr(const char *text, const char *part);
void *memmem(const void *bytes, size_t count, const void *part, size_t length);
ssize_t getdelim(char **text, size_t *room, int delimiter, FILE *stream);

/* The text appears when the stream is closed, and not when it is flushed. */
FILE *open_memstream(char **text, size_t *bytes);
#define fclose os_fclose
int fclose(FILE *stream);

/* With words for two causes that only Windows has. */
#define strerror os_strerror
const char *strerror(int number);

#endif
