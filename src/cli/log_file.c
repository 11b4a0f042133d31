#include "cli/log_file.h"

#include "base/os/command.h"
#include "base/os/files.h"
#include "job/keys.h"
#include "job/script.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

static enum status refuse(struct context *cx, const char *log, const char *reason,
                          const char *what) {
    return FAIL(cx, STATUS_OUTPUT,
                "the log %s %s %s, and messages would damage it; give -s a file of its own", log,
                reason, what);
}

static bool has_content(const char *path) {
    struct os_facts file = path ? os_facts_of(path) : (struct os_facts){0};
    return file.kind == OS_FILE && file.bytes > 0;
}

enum status log_check_spares(struct context *cx, const char *log, const char *path,
                             const char *what) {
    if (has_content(log) && paths_are_one_file(log, path))
        return refuse(cx, log, "is the same file as", what);
    return STATUS_OK;
}

enum status log_check_spares_job(struct context *cx, const char *log, const struct job *job) {
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        TRY(log_check_spares(cx, log, key_path(job, key), key->names[0]));
    if (log && job_is_sidecar(log))
        return refuse(cx, log, "is", "a BIDS sidecar");
    struct paths inputs = log ? job_likely_inputs(cx, job) : (struct paths){0};
    for (int64_t i = 0; i < inputs.count; i++)
        TRY(log_check_spares(cx, log, inputs.items[i], "a file of the recording"));
    return log_check_spares(cx, log, job->script_file, "the script");
}

static bool has_extension(const char *path, const char *const *extensions) {
    const char *dot = strrchr(path, '.');
    for (; dot && *extensions; extensions++)
        if (strcasecmp(dot + 1, *extensions) == 0)
            return true;
    return false;
}

static bool starts_with(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}

static bool is_binary(const char *head, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        if ((unsigned char)head[i] < '\a' || (head[i] > '\r' && head[i] < '\033'))
            return true;
    return false;
}

/* What the file holds, by its first bytes, or null if that may be a log. */
static const char *foreign_content(const char *path) {
    char head[4096] = "";
    FILE *stream = has_content(path) ? fopen(path, "rbe") : NULL;
    if (!stream)
        return NULL;
    size_t bytes = fread(head, 1, sizeof head - 1, stream);
    fclose(stream);
    if (is_binary(head, bytes))
        return "binary data";
    if (starts_with(head, "{\n") || starts_with(head, "<!doctype") ||
        starts_with(head, "recording,rank,"))
        return "a report";
    /* A log echoes the settings as a script has them. */
    bool was_logged_to = starts_with(head, "cudaica") || strstr(head, "\ncudaica");
    return !was_logged_to && script_resembles(head) ? "a script" : NULL;
}

static enum status check_may_be_log(struct context *cx, const char *log) {
    static const char *const of_logs[] = {"log", "out", "err", NULL};
    static const char *const of_data[] = {"set", "fdt", "sc", "wts", "sph", "winv", NULL};
    if (has_extension(log, of_data))
        return refuse(cx, log, "is named like", "a recording, a script or a result");
    const char *content = has_extension(log, of_logs) ? NULL : foreign_content(log);
    return content ? refuse(cx, log, "holds", content) : STATUS_OK;
}

enum status log_open(struct context *cx, const char *log) {
    if (!log)
        return STATUS_OK;
    TRY(check_may_be_log(cx, log));
    if (!os_redirect_output(log))
        return FAIL(cx, STATUS_OUTPUT, "cannot write the log %s: %s", log, strerror(errno));
    return STATUS_OK;
}
