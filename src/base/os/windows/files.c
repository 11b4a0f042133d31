#include "base/os/files.h"
#include "base/os/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>

/* Virus scanners and indexers hold each new file open for a moment. */
enum { PATIENT_TRIES = 100, PAUSE_MILLISECONDS = 10 };

/* Scripts written for Linux may name these. */
static HANDLE standard_stream(const char *path) {
    static const char *const names[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int stream = 0; stream < 3; stream++)
        if (strcmp(path, names[stream]) == 0)
            return (HANDLE)_get_osfhandle(stream);
    return NULL;
}

HANDLE win32_open(const char *path, DWORD access, DWORD creation, DWORD flags) {
    wchar_t wide[PATH_MAX];
    HANDLE handle = INVALID_HANDLE_VALUE, standard = standard_stream(path);
    if (standard)
        DuplicateHandle(GetCurrentProcess(), standard, GetCurrentProcess(), &handle, 0, FALSE,
                        DUPLICATE_SAME_ACCESS);
    else if (win32_path(path, wide))
        handle = CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                             NULL, creation, flags, NULL);
    else
        return INVALID_HANDLE_VALUE;
    if (handle == INVALID_HANDLE_VALUE)
        win32_failed();
    return handle;
}

static int descriptor_of(HANDLE handle) {
    int descriptor = handle == INVALID_HANDLE_VALUE
                         ? -1
                         : _open_osfhandle((intptr_t)handle, O_BINARY | O_NOINHERIT);
    if (descriptor < 0 && handle != INVALID_HANDLE_VALUE)
        CloseHandle(handle);
    return descriptor;
}

FILE *win32_stream(HANDLE handle, const char *mode) {
    int descriptor = descriptor_of(handle);
    FILE *stream = descriptor < 0 ? NULL : _fdopen(descriptor, mode);
    if (!stream && descriptor >= 0)
        _close(descriptor);
    return stream;
}

/* The linker sends every fopen here, Jansson's too. Files are bytes, with no text mode. */
FILE *open_stream(const char *path, const char *mode) __asm__("__wrap_fopen");
FILE *open_stream(const char *path, const char *mode) {
    bool updates = strchr(mode, '+');
    DWORD access = *mode == 'r' ? GENERIC_READ : *mode == 'a' ? FILE_APPEND_DATA : GENERIC_WRITE;
    DWORD creation = *mode == 'r'        ? OPEN_EXISTING
                     : *mode == 'a'      ? OPEN_ALWAYS
                     : strchr(mode, 'x') ? CREATE_NEW
                                         : CREATE_ALWAYS;
    HANDLE handle = win32_open(path, updates ? GENERIC_READ | GENERIC_WRITE : access, creation, 0);
    if (handle == INVALID_HANDLE_VALUE && errno == EACCES)
        errno = os_facts_of(path).kind == OS_FOLDER ? EISDIR : EACCES;
    return win32_stream(handle, (char[]){*mode, 'b', updates ? '+' : '\0', '\0'});
}

static HANDLE open_to_ask(const char *path, DWORD access) {
    return win32_open(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

/* Opening a pipe, even to ask, would use it up. */
static bool names_a_device(const char *path) {
    wchar_t wide[PATH_MAX];
    HANDLE standard = standard_stream(path);
    if (standard) /* a script that is redirected from a file must be known for that file */
        return standard != (HANDLE)_get_osfhandle(0) || GetFileType(standard) != FILE_TYPE_DISK;
    return win32_path(path, wide) && wcsncmp(wide, L"\\\\.\\", 4) == 0;
}

/* For drives that number no files, as some of the cloud's do. FNV-1a. */
static uint64_t number_from_path(const char *path) {
    char real[PATH_MAX];
    uint64_t number = 0xcbf29ce484222325;
    for (const char *at = os_real_path(path, real) ? real : path; *at; at++)
        number = (number ^ (unsigned char)*at) * 0x100000001b3;
    return number;
}

struct os_facts os_facts_of(const char *path) {
    if (names_a_device(path))
        return (struct os_facts){.kind = OS_DEVICE_OR_PIPE, .number = number_from_path(path)};
    HANDLE handle = open_to_ask(path, FILE_READ_ATTRIBUTES);
    if (handle == INVALID_HANDLE_VALUE)
        return (struct os_facts){.kind = OS_MISSING};
    BY_HANDLE_FILE_INFORMATION file = {0};
    bool is_known = GetFileInformationByHandle(handle, &file);
    CloseHandle(handle);
    uint64_t number = (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow;
    bool is_folder = file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    return (struct os_facts){
        .kind = !is_known   ? OS_OTHER
                : is_folder ? OS_FOLDER
                            : OS_FILE,
        .bytes = (int64_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
        .permissions = 0666,
        .volume = file.dwVolumeSerialNumber,
        .number = number && number != UINT64_MAX ? number : number_from_path(path),
    };
}

static bool opens_for(const char *path, DWORD access) {
    if (names_a_device(path))
        return true;
    HANDLE handle = open_to_ask(path, access);
    return handle != INVALID_HANDLE_VALUE && CloseHandle(handle);
}

bool os_exists(const char *path) {
    return opens_for(path, FILE_READ_ATTRIBUTES);
}

bool os_may_read(const char *path) {
    return opens_for(path, GENERIC_READ);
}

bool os_may_write(const char *path) {
    return opens_for(path, GENERIC_WRITE);
}

bool os_is_listed(const char *path) {
    wchar_t wide[PATH_MAX];
    return win32_path(path, wide) &&
           (GetFileAttributesW(wide) != INVALID_FILE_ATTRIBUTES || win32_failed());
}

/* Callers ask only about links that lead nowhere. Those are git-annex's, which on Windows writes
 * pointer files instead. */
bool os_link_target(const char *path, char target[PATH_MAX]) {
    (void)path;
    *target = '\0';
    return false;
}

/* Devices, and some virtual drives, cannot tell a final path. */
bool os_real_path(const char *path, char real[PATH_MAX]) {
    wchar_t wide[PATH_MAX];
    DWORD length = 0;
    if (!names_a_device(path)) {
        HANDLE handle = open_to_ask(path, FILE_READ_ATTRIBUTES);
        if (handle == INVALID_HANDLE_VALUE)
            return false;
        length = GetFinalPathNameByHandleW(handle, wide, PATH_MAX, VOLUME_NAME_DOS);
        CloseHandle(handle);
    }
    return ((length > 0 && length < PATH_MAX) || win32_path(path, wide)) &&
           win32_plain_path(wide, real);
}

bool os_make_folder(const char *path) {
    wchar_t wide[PATH_MAX];
    return win32_path(path, wide) && (CreateDirectoryW(wide, NULL) || win32_failed());
}

bool os_remove_folder(const char *path) {
    wchar_t wide[PATH_MAX];
    return win32_path(path, wide) && (RemoveDirectoryW(wide) || win32_failed());
}

/* After a failure: waits, and says whether to try again. */
static bool may_pass(int *tries) {
    win32_failed();
    if ((errno != EBUSY && errno != EACCES) || ++*tries == PATIENT_TRIES)
        return false;
    Sleep(PAUSE_MILLISECONDS);
    return true;
}

bool os_remove(const char *path) {
    wchar_t wide[PATH_MAX];
    if (!win32_path(path, wide))
        return false;
    for (int tries = 0; !DeleteFileW(wide);)
        if (!may_pass(&tries))
            return false;
    return true;
}

bool os_rename(const char *from, const char *to) {
    wchar_t source[PATH_MAX], destination[PATH_MAX];
    if (!win32_path(from, source) || !win32_path(to, destination))
        return false;
    for (int tries = 0; !MoveFileExW(source, destination, MOVEFILE_REPLACE_EXISTING);)
        if (!may_pass(&tries))
            return false;
    return true;
}

struct os_listing {
    HANDLE search;
    WIN32_FIND_DATAW entry;
    bool has_entry;
    char name[PATH_MAX];
};

struct os_listing *os_list(const char *folder) {
    char pattern[PATH_MAX];
    wchar_t wide[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s%s*", folder, *basename(folder) ? "\\" : "");
    struct os_listing *listing = win32_path(pattern, wide) ? malloc(sizeof *listing) : NULL;
    if (!listing)
        return NULL;
    listing->search = FindFirstFileW(wide, &listing->entry);
    listing->has_entry = listing->search != INVALID_HANDLE_VALUE || win32_failed();
    if (listing->has_entry)
        return listing;
    free(listing);
    return NULL;
}

const char *os_next_name(struct os_listing *listing) {
    if (!listing || !listing->has_entry ||
        !win32_plain_path(listing->entry.cFileName, listing->name))
        return NULL;
    listing->has_entry = FindNextFileW(listing->search, &listing->entry);
    return listing->name;
}

void os_end_listing(struct os_listing *listing) {
    if (listing)
        FindClose(listing->search);
    free(listing);
}

/* Overlapped, since Windows makes threads take turns at any other handle. */
int os_open_to_read(const char *path) {
    return descriptor_of(win32_open(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_OVERLAPPED));
}

int64_t os_read_at(int descriptor, int64_t offset, int64_t bytes, void *buffer) {
    HANDLE file = (HANDLE)_get_osfhandle(descriptor);
    OVERLAPPED place = {.Offset = (DWORD)offset,
                        .OffsetHigh = (DWORD)(offset >> 32),
                        .hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    DWORD got = 0, wanted = bytes < 1 << 30 ? (DWORD)bytes : 1 << 30;
    bool began = place.hEvent && (ReadFile(file, buffer, wanted, NULL, &place) ||
                                  GetLastError() == ERROR_IO_PENDING);
    bool ended = (began && GetOverlappedResult(file, &place, &got, TRUE)) ||
                 GetLastError() == ERROR_HANDLE_EOF || win32_failed();
    if (place.hEvent)
        CloseHandle(place.hEvent);
    return ended ? (int64_t)got : -1;
}

void os_close(int descriptor) {
    _close(descriptor);
}

const void *os_map(int descriptor, int64_t bytes) {
    HANDLE mapping =
        CreateFileMappingW((HANDLE)_get_osfhandle(descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
    const void *memory =
        mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, (size_t)bytes) : NULL;
    if (!memory)
        win32_failed();
    if (mapping)
        CloseHandle(mapping);
    return memory;
}

void os_unmap(const void *memory, int64_t bytes) {
    (void)bytes;
    UnmapViewOfFile(memory);
}

/* Windows has no nameless files, so Ctrl-C must remove the named ones. */
static struct created {
    struct created *next;
    char path[];
} * _Atomic created_files;

FILE *os_create(const char *path) {
    FILE *file = open_stream(path, "wx");
    struct created *created = file ? malloc(sizeof *created + strlen(path) + 1) : NULL;
    if (created) {
        memcpy(created->path, path, strlen(path) + 1);
        created->next = created_files;
        while (!atomic_compare_exchange_weak(&created_files, &created->next, created))
            continue;
    }
    return file;
}

void win32_remove_created_files(void) {
    for (const struct created *created = created_files; created; created = created->next)
        os_remove(created->path);
}

FILE *os_create_nameless(const char *folder) {
    (void)folder;
    errno = ENOSYS;
    return NULL;
}

void os_path_of_nameless(FILE *file, char path[PATH_MAX]) {
    (void)file;
    *path = '\0';
}

bool os_give_name(FILE *nameless, const char *path) {
    (void)nameless, (void)path;
    errno = ENOSYS;
    return false;
}

/* A new file takes the access rights of its folder. */
void os_set_permissions(FILE *file, unsigned permissions) {
    (void)file, (void)permissions;
}

void os_keep_as_private_as(FILE *file, const char *model, bool is_new) {
    (void)file, (void)model, (void)is_new;
}

/* Windows takes no such advice. */
void os_begin_sync(FILE *file, int64_t offset, int64_t bytes) {
    (void)file, (void)offset, (void)bytes;
}

bool os_sync(FILE *file) {
    return FlushFileBuffers((HANDLE)_get_osfhandle(_fileno(file))) || win32_failed();
}

/* A file that is not shared is the lock, on a share too, and Windows removes it even if its holder
 * is killed. Access is denied while it does so, as it is in a folder that we may not write. */
int os_lock(const char *path) {
    wchar_t wide[PATH_MAX];
    if (!win32_path(path, wide))
        return -1;
    for (int tries = 0;; tries = errno == EBUSY ? 0 : tries) {
        HANDLE handle =
            CreateFileW(wide, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, NULL);
        if (handle != INVALID_HANDLE_VALUE || !may_pass(&tries))
            return descriptor_of(handle);
    }
}

void os_unlock(const char *path, int descriptor) {
    (void)path;
    _close(descriptor);
}

int os_obstacle_to_locking(const char *path) {
    HANDLE handle = win32_open(path, GENERIC_READ, OPEN_EXISTING, 0);
    if (handle == INVALID_HANDLE_VALUE)
        return 0;
    bool locks =
        LockFileEx(handle, LOCKFILE_FAIL_IMMEDIATELY, 0, MAXDWORD, MAXDWORD, &(OVERLAPPED){0}) ||
        win32_failed();
    CloseHandle(handle);
    return locks ? 0 : errno;
}
