#include "base/os/command.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

bool os_prepare_streams(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Opened the wrong way round, so that using one still fails. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return false;
    return true;
}

bool os_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

bool os_redirect_output(const char *path) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (descriptor < 0 || dup2(descriptor, STDOUT_FILENO) < 0 ||
        dup2(descriptor, STDERR_FILENO) < 0)
        return false;
    close(descriptor);
    return true;
}

static ssize_t peek_at_pipe(char *head, size_t room) {
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return -1;
    ssize_t bytes = tee(STDIN_FILENO, copy[1], room, SPLICE_F_NONBLOCK);
    if (bytes > 0)
        bytes = read(copy[0], head, room);
    close(copy[0]);
    close(copy[1]);
    return bytes;
}

int64_t os_peek_at_input(char *head, size_t room) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0)
        return 0;
    if (S_ISFIFO(input.st_mode))
        return peek_at_pipe(head, room);
    if (S_ISSOCK(input.st_mode))
        return recv(STDIN_FILENO, head, room, MSG_PEEK | MSG_DONTWAIT);
    bool is_unread_file = S_ISREG(input.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
    return is_unread_file ? pread(STDIN_FILENO, head, room, 0) : 0;
}

void os_default_variable(const char *name, const char *value) {
    setenv(name, value, 0);
}

struct os_matches os_expand(const char *word) {
    (void)word;
    return (struct os_matches){0};
}

static void handle(int number, os_signal_handler *handler) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER};
    sigaction(number, &action, NULL);
}

void os_handle_fatal_signals(os_signal_handler *handler) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction inherited;
        if (sigaction(fatal[i], NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
            handle(fatal[i], handler);
    }
}

void os_handle_stop_requests(os_signal_handler *handler) {
    handle(SIGTERM, handler);
    handle(SIGUSR1, handler);
    handle(SIGINT, handler);
}

bool os_signal_is_ctrl_c(int number) {
    return number == SIGINT;
}

void os_ignore_hangup(void) {
    signal(SIGHUP, SIG_IGN);
}

void os_die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
    _exit(128 + number); /* a container's first process survives its own signals */
}
