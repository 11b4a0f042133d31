#include "base/os/files.h"
#include "base/os/windows/win32.h"

#include <ctype.h>
#include <errno.h>

#define VERBATIM L"\\\\?\\"
#define VERBATIM_SHARE L"\\\\?\\UNC"

/* Without the prefix, a folder's path must leave room for a short name within MAX_PATH. */
enum { LONGEST_PLAIN = MAX_PATH - 13 };

static int errno_of(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_BAD_PATHNAME:
        return ENOENT;
    case ERROR_INVALID_NAME:
        return EILSEQ;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
    case ERROR_DELETE_PENDING:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_DIR_NOT_EMPTY:
        return ENOTEMPTY;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
        return ENOMEM;
    default:
        return EIO;
    }
}

bool win32_failed(void) {
    errno = errno_of(GetLastError());
    return false;
}

/* A host such as Python has no UTF-8 code page, and getenv then gives text in its own. */
static bool widen(const char *text, wchar_t wide[PATH_MAX]) {
    return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, PATH_MAX) ||
           MultiByteToWideChar(CP_ACP, 0, text, -1, wide, PATH_MAX) || win32_failed();
}

/* Windows itself would only call such a name invalid, or the file missing. */
static bool has_overlong_name(const wchar_t *path) {
    enum { LONGEST_NAME = 255 };
    for (size_t length; *path; path += length + (path[length] != '\0'))
        if ((length = wcscspn(path, L"\\")) > LONGEST_NAME)
            return true;
    return false;
}

bool win32_path(const char *path, wchar_t wide[PATH_MAX]) {
    enum { ROOM = PATH_MAX - sizeof VERBATIM_SHARE / sizeof(wchar_t) };
    wchar_t given[PATH_MAX], full[ROOM];
    if (!widen(strcmp(path, "/dev/null") == 0 ? "\\\\.\\NUL" : path, given))
        return false;
    DWORD length = GetFullPathNameW(given, ROOM, full, NULL);
    if (length == 0 || length >= ROOM || has_overlong_name(full)) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    bool is_share = full[1] == '\\';
    if (length <= LONGEST_PLAIN || (is_share && (full[2] == '?' || full[2] == '.')))
        wcscpy(wide, full);
    else
        wcscat(wcscpy(wide, is_share ? VERBATIM_SHARE : VERBATIM), full + is_share);
    return true;
}

static bool narrow(const wchar_t *wide, char *text, int room) {
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, room, NULL, NULL) || win32_failed();
}

bool win32_plain_path(const wchar_t *wide, char path[PATH_MAX]) {
    bool is_share = wcsncmp(wide, VERBATIM_SHARE L"\\", wcslen(VERBATIM_SHARE) + 1) == 0;
    if (is_share)
        wide += wcslen(VERBATIM_SHARE);
    else if (wcsncmp(wide, VERBATIM, wcslen(VERBATIM)) == 0)
        wide += wcslen(VERBATIM);
    path[0] = '/';
    if (!narrow(wide, path + is_share, PATH_MAX - 1))
        return false;
    for (char *at = path; (at = strchr(at, '\\'));)
        *at = '/';
    return true;
}

const char *os_path_for_libraries(const char *path) {
    static _Thread_local char buffer[PATH_MAX];
    wchar_t wide[PATH_MAX];
    return win32_path(path, wide) && narrow(wide, buffer, PATH_MAX) ? buffer : path;
}

bool os_is_separator(char character) {
    return character == '/' || character == '\\';
}

static bool has_drive(const char *path) {
    return isalpha((unsigned char)path[0]) && path[1] == ':';
}

/* A share's root is \\server\share\, which \\?\C:\ resembles. */
size_t os_root_length(const char *path) {
    if (has_drive(path))
        return 2 + (size_t)os_is_separator(path[2]);
    if (!os_is_separator(path[0]) || !os_is_separator(path[1]))
        return os_is_separator(path[0]);
    const char *at = path + 2;
    for (int parts = strncasecmp(at, "?\\UNC\\", 6) == 0 ? 4 : 2; parts > 0 && *at; at++)
        parts -= os_is_separator(*at);
    return (size_t)(at - path);
}

char *basename(const char *path) {
    const char *name = path + (has_drive(path) ? 2 : 0);
    for (const char *at = name; *at; at++)
        if (os_is_separator(*at))
            name = at + 1;
    return (char *)name;
}

int os_compare_paths(const char *one, const char *other) {
    wchar_t first[PATH_MAX], second[PATH_MAX];
    if (!widen(one, first) || !widen(other, second))
        return strcmp(one, other);
    return CompareStringOrdinal(first, -1, second, -1, TRUE) - CSTR_EQUAL;
}
