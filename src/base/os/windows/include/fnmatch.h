/* Shell patterns: *, ? and [sets], with no escapes. See libc.c. */
#ifndef CUDAICA_OS_FNMATCH_H
#define CUDAICA_OS_FNMATCH_H

enum { FNM_CASEFOLD = 1, FNM_NO_BRACKETS = 2 };

int fnmatch(const char *pattern, const char *text, int flags);

#endif
