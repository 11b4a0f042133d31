#include "base/os/command.h"

#include "base/os/files.h"
#include "base/os/windows/win32.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <io.h>
#include <signal.h>

enum { FLUSH_MILLISECONDS = 50 };

static UINT earlier_code_page;

/* Windows's streams have no buffering by lines, and unbuffered they write a byte at a time. */
static DWORD WINAPI keep_flushing(void *unused) {
    for (;; Sleep(FLUSH_MILLISECONDS))
        fflush(stdout);
    return unused != NULL;
}

static void restore_console(void) {
    if (earlier_code_page)
        SetConsoleOutputCP(earlier_code_page);
}

/* The lock is kept, lest the flushing thread be ended while it holds it. */
static void finish_streams(void) {
    _lock_file(stdout);
    fflush(stdout);
    restore_console();
}

bool os_prepare_streams(void) {
    for (int stream = 0; stream < 3; stream++)
        _setmode(stream, O_BINARY);
    setvbuf(stdout, NULL, _IOFBF, 4096);
    earlier_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    atexit(finish_streams);
    HANDLE thread =
        CreateThread(NULL, 1 << 16, keep_flushing, NULL, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread ? CloseHandle(thread) : win32_failed();
}

static HANDLE handle_of(FILE *stream) {
    return _fileno(stream) < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(_fileno(stream));
}

/* _isatty would take NUL for a terminal. */
bool os_is_terminal(FILE *stream) {
    DWORD mode;
    HANDLE handle = handle_of(stream);
    return GetConsoleMode(handle, &mode) &&
           (stream == stdin || SetConsoleMode(handle, mode | ENABLE_PROCESSED_OUTPUT |
                                                          ENABLE_VIRTUAL_TERMINAL_PROCESSING));
}

bool os_redirect_output(const char *path) {
    FILE *log = fopen(path, "ab");
    if (!log)
        return false;
    bool redirected = _dup2(_fileno(log), 1) == 0 && _dup2(_fileno(log), 2) == 0;
    fclose(log);
    return redirected;
}

int64_t os_peek_at_input(char *head, size_t room) {
    HANDLE input = handle_of(stdin);
    DWORD bytes = 0;
    LARGE_INTEGER start = {0}, position;
    if (GetFileType(input) == FILE_TYPE_PIPE)
        return PeekNamedPipe(input, head, (DWORD)room, &bytes, NULL, NULL) && !bytes
                   ? -1
                   : (int64_t)bytes;
    if (GetFileType(input) == FILE_TYPE_DISK &&
        SetFilePointerEx(input, start, &position, FILE_CURRENT) && position.QuadPart == 0 &&
        ReadFile(input, head, (DWORD)room, &bytes, NULL))
        SetFilePointerEx(input, start, NULL, FILE_BEGIN);
    return bytes;
}

void os_default_variable(const char *name, const char *value) {
    if (!getenv(name))
        _putenv_s(name, value);
}

static void add_match(struct os_matches *matches, const char *path) {
    char **paths = realloc(matches->paths, (size_t)(matches->count + 1) * sizeof *paths);
    if (!paths || !(paths[matches->count++] = strdup(path)))
        abort(); /* before the first job, a few bytes cannot be lacking */
    matches->paths = paths;
}

/* The first `fixed` bytes hold no wildcard. Windows's own matching would try short names too, so
 * that *.set would find x.settings. */
static void expand(const char *path, size_t fixed, struct os_matches *matches) {
    char folder[PATH_MAX], pattern[PATH_MAX], found[PATH_MAX];
    const char *start = strpbrk(path + fixed, "*?");
    if (!start) {
        if (os_exists(path))
            add_match(matches, path);
        return;
    }
    const char *end = start + strcspn(start, "/\\");
    snprintf(folder, sizeof folder, "%.*s", (int)(end - path), path);
    snprintf(pattern, sizeof pattern, "%s", basename(folder));
    *basename(folder) = '\0';
    struct os_listing *listing = os_list(*folder ? folder : ".");
    for (const char *name; (name = os_next_name(listing));)
        if ((*name != '.' || *pattern == '.') &&
            fnmatch(pattern, name, FNM_CASEFOLD | FNM_NO_BRACKETS) == 0 &&
            snprintf(found, sizeof found, "%s%s%s", folder, name, end) < PATH_MAX)
            expand(found, strlen(folder) + strlen(name), matches);
    os_end_listing(listing);
}

static int compare_matches(const void *one, const void *other) {
    return os_compare_paths(*(char *const *)one, *(char *const *)other);
}

struct os_matches os_expand(const char *word) {
    struct os_matches matches = {0};
    if (strpbrk(word + os_root_length(word), "*?"))
        expand(word, os_root_length(word), &matches);
    if (matches.count)
        qsort(matches.paths, (size_t)matches.count, sizeof *matches.paths, compare_matches);
    return matches;
}

static os_signal_handler *_Atomic handler_of_events;

/* Windows calls this on a new thread. When the window closes, it ends the process as soon as this
 * returns, or after five seconds. */
static BOOL WINAPI pass_event_on(DWORD event) {
    handler_of_events(event == CTRL_C_EVENT ? SIGINT : SIGTERM);
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

void os_handle_fatal_signals(os_signal_handler *handler) {
    handler_of_events = handler;
    SetConsoleCtrlHandler(pass_event_on, TRUE);
}

/* Ctrl-C, Ctrl-Break and the closing of the window: all that Windows sends. */
void os_handle_stop_requests(os_signal_handler *handler) {
    os_handle_fatal_signals(handler);
}

bool os_signal_is_ctrl_c(int number) {
    return number == SIGINT;
}

/* No process outlives its console window. */
void os_ignore_hangup(void) {}

void os_die_of(int number) {
    (void)number;
    win32_remove_created_files();
    restore_console();
    TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
    abort();
}
