#include "base/os/command.h"
#include "cli/apply_arguments.h"
#include "cli/arguments.h"
#include "cli/batch_command.h"
#include "cli/compare_command.h"
#include "cli/console.h"
#include "cli/doctor.h"
#include "cli/interrupt.h"
#include "cli/log_file.h"
#include "cli/streams.h"
#include "cli/work_queues.h"
#include "job/library.h"
#include "job/script.h"

#include <stdlib.h>

/* Standard input is left alone when the options make a whole job: it may be a shell loop's. */
static enum status read_settings(struct context *cx, struct job *job) {
    if (job->script_file) {
        job->dialect = DIALECT_CUDAICA;
        return script_read_file(cx, job);
    }
    if (!job_missing_key(job) || (job->data_file && os_is_terminal(stdin))) {
        job->dialect = DIALECT_NO_SCRIPT;
        return STATUS_OK;
    }
    if (os_is_terminal(stdin))
        return FAIL(cx, STATUS_SCRIPT, "no script: run cudaica -f SCRIPT, or see cudaica --help");
    job->dialect = DIALECT_BINICA;
    job->script_file = "/dev/stdin";
    return script_read(cx, job, stdin, "standard input");
}

static enum status gather_settings(struct context *cx, struct arguments *arguments) {
    if (arguments->recordings.count)
        TRY(job_take_recordings(cx, &arguments->job, arguments->recordings, arguments->stem));
    return read_settings(cx, &arguments->job);
}

/* Only the settings tell whether the log is one of the job's files, so their warnings wait. */
static enum status gather_settings_and_open_log(struct context *cx, struct arguments *arguments) {
    const struct job *job = &arguments->job;
    const struct listener listener = cx->messages.listener;
    cx->messages.listener = (struct listener){0};
    enum status status = gather_settings(cx, arguments);
    cx->messages.listener = listener;
    TRY(log_check_spares_job(cx, job->log_file, job));
    TRY(log_open(cx, job->log_file));
    for (const struct warning *kept = cx->messages.warnings; kept; kept = kept->next)
        listener.hear(listener.user, warning_kind(kept), kept->text);
    return status;
}

static enum status run_job(struct context *cx, struct arguments *arguments,
                           struct console *console) {
    struct job *job = &arguments->job;
    TRY(gather_settings_and_open_log(cx, arguments));
    console->input_is_known = job->script_file || streams_warn_of_unread_script(cx);
    TRY(job_complete(cx, job));
    choose_work_queues(job_has_several_runs(job));
    if (job->checkpoint_file)
        interrupt_gently(cx);
    const struct watcher watcher = console_watcher(console);
    return job_run(cx, job, &watcher);
}

static enum status inform(struct context *cx, const struct arguments *arguments) {
    TRY(log_open(cx, arguments->job.log_file));
    if (arguments->action == ACTION_DOCTOR)
        TRY(doctor_run(cx, &arguments->job, arguments->bench, arguments->json));
    else if (arguments->action == ACTION_HELP)
        print_help();
    else
        print_version();
    return streams_check_output(cx);
}

static enum status act(struct context *cx, struct arguments *arguments, struct console *console) {
    if (arguments->job.log_file)
        os_ignore_hangup();
    interrupt_between_results();
    if (arguments->action == ACTION_RUN)
        return run_job(cx, arguments, console);
    if (arguments->action == ACTION_BATCH || arguments->action == ACTION_CLEAN)
        return batch_command(cx, arguments);
    choose_work_queues(false);
    if (arguments->action == ACTION_APPLY)
        return apply_from_arguments(cx, arguments);
    if (arguments->action == ACTION_COMPARE)
        return compare_command(cx, arguments);
    return inform(cx, arguments);
}

int main(int argc, char **argv) {
    struct arguments arguments = {0};
    struct console console = {.job = &arguments.job};
    struct context cx = {.messages.listener = console_listener(&console)};
    enum status status = streams_reserve(&cx);
    if (status == STATUS_OK)
        status = arguments_parse(&cx, argc, argv, &arguments);
    if (status == STATUS_OK)
        status = act(&cx, &arguments, &console);
    if (status != STATUS_OK)
        console_error(&console, cx.messages.failure);
    context_release(&cx);
    return (int)status;
}
