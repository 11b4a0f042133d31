#include "cli/batch_command.h"

#include "base/os/command.h"
#include "base/text.h"
#include "batch/summary.h"
#include "cli/interrupt.h"
#include "cli/log_file.h"
#include "cli/progress_bar.h"
#include "cli/streams.h"
#include "cli/work_queues.h"
#include "job/defaults.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FIGURE_WIDTH = 9 };
#define SECONDS_BETWEEN_LOG_LINES 60

struct display {
    int64_t total, finished, trained, passes;
    bool quiet, on_terminal;
    struct progress_bar bar;
    double began, logged;
};

static void say(struct display *display, FILE *stream, const char *opening,
                const struct batch_entry *entry, const char *text) {
    progress_bar_clear(&display->bar);
    fputs(opening, stream);
    text_put_plain(stream, entry->name);
    fputs(": ", stream);
    text_put_plain(stream, text);
    fputc('\n', stream);
}

static void show_progress(struct display *display, int running) {
    double now = monotonic_seconds();
    char words[160], time_left[48] = "";
    if (display->trained > 0)
        snprintf(time_left, sizeof time_left, ", about %.0f s left",
                 ceil((now - display->began) * (double)(display->total - display->finished) /
                      (double)display->trained));
    snprintf(words, sizeof words, "%" PRId64 " of %" PRId64 ", %d running, %" PRId64 " passes%s",
             display->finished, display->total, running, display->passes, time_left);
    if (display->on_terminal) {
        progress_bar_draw(&display->bar, (double)display->finished / (double)display->total, words);
    } else if (!display->quiet && now - display->logged >= SECONDS_BETWEEN_LOG_LINES) {
        puts(words);
        display->logged = now;
    }
}

static void show_message(void *user, const struct batch_entry *entry, enum message_kind kind,
                         const char *text) {
    struct display *display = user;
    if (kind != MESSAGE_LOG)
        say(display, stderr, kind == MESSAGE_NOTE ? "cudaica: note: " : "cudaica: warning: ", entry,
            text);
    else if (!display->quiet && entry->job.verbose != VERBOSE_OFF)
        say(display, stdout, "", entry, text);
}

static void show_pass(void *user, int running) {
    struct display *display = user;
    display->passes++;
    show_progress(display, running);
}

static void show_finished(void *user, const struct batch_entry *entry) {
    struct display *display = user;
    const struct batch_row *row = &entry->row;
    const char *message = row->message ? row->message : "";
    bool has_verdict = row_has_result(row) && row->verdict;
    char count[64], outcome[64];
    if (row->state == JOB_PENDING)
        return;
    display->finished++;
    display->trained += row->state == JOB_DONE;
    snprintf(count, sizeof count, "[%" PRId64 "/%" PRId64 "] ", display->finished, display->total);
    if (row->state == JOB_FAILED)
        say(display, stderr, "cudaica: error: ", entry, message);
    snprintf(outcome, sizeof outcome, "%s%s%s", job_state_names[row->state],
             has_verdict ? ", " : "", has_verdict ? row->verdict : "");
    if (!display->quiet)
        say(display, stdout, count, entry, row->state == JOB_INTERRUPTED ? message : outcome);
}

static const char *cell_at(struct context *cx, const struct batch *batch, int64_t line,
                           int column) {
    const char *text = line < 0 ? summary_column_name(batch, column)
                                : summary_cell(cx, batch->share[line], column);
    return *text ? text : "-";
}

/* The name comes last, where its length disturbs nothing. A step that follows each job, such as
 * cleaning, shows its own columns in place of the batch's. Line -1 is the heading. */
static void print_table(struct context *cx, const struct batch *batch) {
    bool has_sequel = batch->request->sequel;
    int end = has_sequel ? summary_column_count(batch) : COLUMN_STATUS;
    for (int64_t line = -1; line < batch->count; line++) {
        printf("%-11s", cell_at(cx, batch, line, COLUMN_STATUS));
        for (int column = has_sequel ? COLUMN_COUNT : COLUMN_RANK; column < end; column++) {
            bool fits_name = has_sequel || column == COLUMN_RANK;
            printf(" %*s",
                   fits_name ? (int)strlen(summary_column_name(batch, column)) : FIGURE_WIDTH,
                   cell_at(cx, batch, line, column));
        }
        fputs("  ", stdout);
        text_put_plain(stdout, cell_at(cx, batch, line, COLUMN_RECORDING));
        putchar('\n');
    }
    puts(summary_totals(cx, batch));
}

/* A bad or missing file only earns a warning, since it may be mended before the batch starts. A
 * folder in place of a recording is an error. */
static enum status print_list(struct context *cx, const struct batch *batch) {
    for (int64_t i = 0; i < batch->count && !batch->request->sequel; i++)
        TRY(batch_refuse_folder(cx, batch->share[i]->name));
    for (int64_t i = 0; i < batch->count; i++) {
        const struct batch_entry *entry = batch->share[i];
        const char *line;
        TRY(batch_list_line(cx, entry, &line));
        if (os_is_terminal(stdout))
            text_put_plain(stdout, line);
        else
            fputs(line, stdout); /* for a program, which needs the very name */
        putchar('\n');
        if (entry->row.state == JOB_FAILED)
            context_warn(cx, "%s will fail: %s", entry->name, entry->row.message);
    }
    return streams_check_output(cx);
}

static enum status judge(struct context *cx, const struct batch *batch) {
    int64_t failed = summary_count(batch, JOB_FAILED);
    int64_t unfinished = summary_count(batch, JOB_PENDING) + summary_count(batch, JOB_INTERRUPTED);
    if (unfinished && context_must_stop(cx))
        return FAIL(cx, STATUS_INTERRUPTED,
                    "interrupted with %" PRId64 " of %" PRId64
                    " recordings unfinished; run the same command%s to go on",
                    unfinished, batch->count, batch->request->force ? " without --force" : "");
    if (failed || unfinished)
        return FAIL(cx, STATUS_SOME_FAILED, "%" PRId64 " of %" PRId64 " recordings %s",
                    failed + unfinished, batch->count, unfinished ? "have no result" : "failed");
    return STATUS_OK;
}

static enum status run_and_report(struct context *cx, struct batch *batch) {
    const struct job *keys = batch->keys;
    struct display display = {
        .total = batch->count,
        .quiet = keys->verbose == VERBOSE_OFF,
        .on_terminal = keys->verbose == VERBOSE_ON && os_is_terminal(stdout),
        .began = monotonic_seconds(),
    };
    struct batch_observer observer = {&display, show_message, show_pass, show_finished};
    display.logged = display.began;
    TRY(batch_run(cx, batch, &observer));
    progress_bar_clear(&display.bar);
    print_table(cx, batch);
    if (!batch->request->shards) {
        TRY(summary_write(cx, batch));
        fputs("Summary: ", stdout);
        text_put_plain(stdout, batch->csv_file);
        fputs(" and ", stdout);
        text_put_plain(stdout, batch->html_file);
        putchar('\n');
    }
    return judge(cx, batch);
}

/* The batch as a whole has a device and a verbosity too. Scripts may still choose their own. */
static enum status default_own_keys(struct context *cx, struct job *keys) {
    const struct key *own[] = {key_find("device"), key_find("verbose")};
    for (size_t i = 0; i < sizeof own / sizeof own[0]; i++)
        if (keys->given[own[i] - job_keys] == NOT_GIVEN)
            TRY(key_set(cx, keys, own[i], key_default(own[i], DIALECT_CUDAICA, THIS_RELEASE),
                        NOT_GIVEN));
    return STATUS_OK;
}

/* Also after the plan has failed, so that its error reaches the log. */
static enum status open_log(struct context *cx, const struct batch *batch) {
    const char *log = batch->keys->log_file;
    for (const struct batch_source *source = batch->request->sources; source; source = source->next)
        TRY(log_check_spares(cx, log, source->path, source->is_list ? "--list" : "a recording"));
    for (int64_t i = 0; i < batch->listed_count; i++)
        TRY(log_check_spares_job(cx, log, &batch->listed[i].job));
    return log_open(cx, log);
}

static enum status plan_and_run(struct context *cx, struct arguments *arguments,
                                struct batch *batch) {
    enum status planned = batch_plan(cx, &arguments->batch, &arguments->job, batch);
    TRY(open_log(cx, batch));
    TRY(planned);
    if (arguments->action == ACTION_CLEAN)
        TRY(clean_describe_derivative(cx, batch));
    streams_warn_of_unread_script(cx);
    if (arguments->dry_run)
        return print_list(cx, batch);
    choose_work_queues(batch->count != 1 || job_has_several_runs(&batch->share[0]->job));
    interrupt_gently(cx);
    return run_and_report(cx, batch);
}

enum status batch_command(struct context *cx, struct arguments *arguments) {
    struct batch batch;
    if (arguments->action == ACTION_CLEAN)
        TRY(clean_plan(cx, &arguments->clean, &arguments->batch, &arguments->job));
    TRY(default_own_keys(cx, &arguments->job));
    enum status status = plan_and_run(cx, arguments, &batch);
    batch_release(&batch);
    return status;
}
