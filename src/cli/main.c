#include "cli/batch_command.h"
#include "cli/console.h"
#include "cli/doctor.h"
#include "cli/interrupt.h"
#include "cli/log_file.h"
#include "cli/options.h"
#include "cli/streams.h"
#include "job/script.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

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

static enum status gather_settings(struct context *cx, struct options *options) {
    if (options->set)
        TRY(job_take_set(cx, &options->job, options->set, options->stem));
    return read_settings(cx, &options->job);
}

/* Only the settings tell whether the log is one of the job's files, so their warnings wait. */
static enum status gather_settings_and_open_log(struct context *cx, struct options *options) {
    const struct job *job = &options->job;
    const struct observer observer = cx->observer;
    cx->observer = (struct observer){0};
    enum status status = gather_settings(cx, options);
    cx->observer = observer;
    TRY(log_check_spares_job(cx, job->log_file, job));
    TRY(log_open(cx, job->log_file));
    for (const struct warning *kept = cx->warnings; kept; kept = kept->next)
        (kept->is_remark ? observer.remark : observer.warning)(observer.user, kept->text);
    return status;
}

static enum status run_job(struct context *cx, struct options *options, struct console *console) {
    struct job *job = &options->job;
    struct decomposition result;
    TRY(gather_settings_and_open_log(cx, options));
    bool input_is_known = job->script_file || streams_warn_of_unread_script(cx);
    TRY(job_complete(cx, job));
    if (job->checkpoint_file)
        interrupt_gently(cx);
    TRY(cudaica_run(cx, job, &result));
    if (!input_is_known)
        streams_warn_of_unread_script(cx);
    console_summary(console, &result, verdict_of(cx, &result));
    return STATUS_OK;
}

static enum status inform(struct context *cx, const struct options *options) {
    TRY(log_open(cx, options->job.log_file));
    if (options->action == ACTION_DOCTOR)
        TRY(doctor_run(cx, &options->job, options->json));
    else if (options->action == ACTION_HELP)
        print_help();
    else
        print_version();
    return streams_check_output(cx);
}

static enum status act(struct context *cx, struct options *options, struct console *console) {
    if (options->job.log_file)
        signal(SIGHUP, SIG_IGN);
    interrupt_between_results(cx);
    /* Each of CUDA's work queues adds to its start, and each stream wants one of its own. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", options->action == ACTION_BATCH ? "16" : "2", 0);
    if (options->action == ACTION_RUN)
        return run_job(cx, options, console);
    if (options->action == ACTION_BATCH)
        return batch_command(cx, options);
    return inform(cx, options);
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0); /* batch logs and MATLAB show each line as it comes */
    signal(SIGPIPE, SIG_IGN);         /* a log that nobody reads must not end the job */
    signal(SIGXFSZ, SIG_IGN);         /* a file-size limit becomes a write error */

    struct options options = {0};
    struct console console = {.job = &options.job};
    struct context cx = {.observer = console_observer(&console)};
    enum status status = streams_reserve(&cx);
    if (status == STATUS_OK)
        status = options_parse(&cx, argc, argv, &options);
    if (status == STATUS_OK)
        status = act(&cx, &options, &console);
    if (status != STATUS_OK)
        console_error(&console, cx.failure);
    context_release(&cx);
    return (int)status;
}
