#include "batch_command.h"
#include "console.h"
#include "doctor.h"
#include "interrupt.h"
#include "options.h"
#include "script.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum status send_messages_to(struct context *cx, const char *path) {
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (log < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
        return FAIL(cx, STATUS_OUTPUT, "cannot write the log %s: %s", path, strerror(errno));
    if (log > STDERR_FILENO)
        close(log);
    signal(SIGHUP, SIG_IGN);
    return STATUS_OK;
}

/* Standard input is left alone when the options make a whole job: it may be a shell loop's. */
static enum status read_settings(struct context *cx, struct job *job) {
    if (job->script_file) {
        job->dialect = DIALECT_CUDAICA;
        return script_read_file(cx, job);
    }
    if (!job_missing_key(job) || (job->data_file && isatty(STDIN_FILENO))) {
        job->dialect = DIALECT_NO_SCRIPT;
        return STATUS_OK;
    }
    if (isatty(STDIN_FILENO))
        return FAIL(cx, STATUS_SCRIPT, "no script: run cudaica -f SCRIPT, or see cudaica --help");
    job->dialect = DIALECT_BINICA;
    job->script_file = "/dev/stdin";
    return script_read(cx, job, stdin, "standard input");
}

static enum status run_job(struct context *cx, struct job *job, struct console *console) {
    struct decomposition result;
    TRY(read_settings(cx, job));
    TRY(job_complete(cx, job));
    if (job->checkpoint_file)
        interrupt_gently(cx);
    TRY(cudaica_run(cx, job, &result));
    console_summary(console, &result, verdict_of(cx, &result));
    return STATUS_OK;
}

static enum status act(struct context *cx, struct options *options, struct console *console) {
    if (options->job.log_file)
        TRY(send_messages_to(cx, options->job.log_file));
    /* Each of CUDA's work queues adds to its start, and each stream wants one of its own. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", options->action == ACTION_BATCH ? "16" : "2", 0);
    if (options->action == ACTION_RUN && options->set)
        TRY(job_take_set(cx, &options->job, options->set, options->stem));
    if (options->action == ACTION_RUN)
        return run_job(cx, &options->job, console);
    if (options->action == ACTION_BATCH)
        return batch_command(cx, options);
    if (options->action == ACTION_DOCTOR)
        return doctor_run(cx, &options->job, options->json);
    if (options->action == ACTION_HELP)
        print_help();
    else
        print_version();
    return STATUS_OK;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0); /* batch logs and MATLAB show each line as it comes */
    signal(SIGPIPE, SIG_IGN);         /* a log that nobody reads must not end the job */
    signal(SIGXFSZ, SIG_IGN);         /* a file-size limit becomes a write error */

    struct options options = {0};
    struct console console = {.job = &options.job};
    struct context cx = {.observer = console_observer(&console)};
    enum status status = options_parse(&cx, argc, argv, &options);
    if (status == STATUS_OK)
        status = act(&cx, &options, &console);
    if (status != STATUS_OK)
        console_error(&console, cx.failure);
    context_release(&cx);
    return (int)status;
}
