#include "cli/streams.h"

#include "base/os/command.h"
#include "job/script.h"

#include <errno.h>
#include <string.h>

enum status streams_reserve(struct context *cx) {
    if (!os_prepare_streams())
        return FAIL(cx, STATUS_SYSTEM, "cannot set up standard input and output: %s",
                    strerror(errno));
    return STATUS_OK;
}

enum status streams_check_output(struct context *cx) {
    if (fflush(stdout) != 0 || ferror(stdout))
        return FAIL(cx, STATUS_OUTPUT, "cannot write to standard output");
    return STATUS_OK;
}

bool streams_warn_of_unread_script(struct context *cx) {
    char head[16384] = "";
    if (os_peek_at_input(head, sizeof head - 1) < 0)
        return false;
    if (script_resembles(head))
        context_warn(cx, "standard input holds a script, which is not read, because the command "
                         "line gives a whole job; name the script with -f");
    return true;
}
