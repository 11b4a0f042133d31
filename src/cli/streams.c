#include "cli/streams.h"

#include "job/script.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum status streams_reserve(struct context *cx) {
    /* Opened the wrong way round, so that using one still fails. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 &&
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return FAIL(cx, STATUS_SYSTEM, "cannot open /dev/null: %s", strerror(errno));
    return STATUS_OK;
}

enum status streams_check_output(struct context *cx) {
    if (fflush(stdout) != 0 || ferror(stdout))
        return FAIL(cx, STATUS_OUTPUT, "cannot write to standard output");
    return STATUS_OK;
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

static ssize_t peek(char *head, size_t room) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0)
        return 0;
    if (S_ISFIFO(input.st_mode))
        return peek_at_pipe(head, room);
    if (S_ISSOCK(input.st_mode))
        return recv(STDIN_FILENO, head, room, MSG_PEEK | MSG_DONTWAIT);
    /* A file that is partly read is someone else's. */
    bool is_unread_file = S_ISREG(input.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
    return is_unread_file ? pread(STDIN_FILENO, head, room, 0) : 0;
}

bool streams_warn_of_unread_script(struct context *cx) {
    char head[16384] = "";
    if (peek(head, sizeof head - 1) < 0)
        return false;
    if (script_resembles(head))
        context_warn(cx, "standard input holds a script, which is not read, because the command "
                         "line gives a whole job; name the script with -f");
    return true;
}
