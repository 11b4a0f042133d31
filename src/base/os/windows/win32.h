/* What the files of this folder share. */
#ifndef CUDAICA_OS_WIN32_H
#define CUDAICA_OS_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <stdbool.h>

/* Sets errno from Windows's last error, and returns false. */
bool win32_failed(void);

/* The absolute path that Windows's functions take, however long. */
bool win32_path(const char *path, wchar_t wide[PATH_MAX]);

/* Back again, with '/' between its parts and no \\?\ before it. */
bool win32_plain_path(const wchar_t *wide, char path[PATH_MAX]);

/* Others may read, write, rename and remove the file meanwhile, as on Linux. Returns
 * INVALID_HANDLE_VALUE, with errno set, on failure. */
HANDLE win32_open(const char *path, DWORD access, DWORD creation, DWORD flags);

/* The stream owns the handle, which may be invalid. */
FILE *win32_stream(HANDLE handle, const char *mode);

/* Removes what os_create made, unless it has been renamed. */
void win32_remove_created_files(void);

#endif
