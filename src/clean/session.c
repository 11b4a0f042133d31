/* What follows a session's decomposition: decide, measure, apply to each run, and say so. */
#include "clean/parts.h"

#include "apply/apply.h"
#include "apply/component_list.h"
#include "base/counts.h"
#include "base/linalg.h"
#include "base/os/files.h"
#include "base/parallel.h"
#include "job/library.h"
#include "job/reading.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <string.h>

/* What an earlier run's files say about training again. */
struct earlier {
    bool has_edits;
    bool lacked_the_model; /* and no edits stand in for the labels that the rule needs */
};

static struct earlier look_at_earlier(const struct batch_entry *entry) {
    const struct session *session = entry->source->user;
    struct context cx = {0};
    struct removal_rule rule;
    json_t *report = json_load_file(entry->job.report_file, 0, NULL);
    struct earlier earlier = {.has_edits = decisions_are_edited(&cx, session, report)};
    earlier.lacked_the_model =
        !earlier.has_edits && json_is_true(json_object_get(report, "labels_lack_model")) &&
        removal_rule_read(&cx, session->request->remove, &rule) == STATUS_OK && rule.names_labels;
    json_decref(report);
    context_release(&cx);
    return earlier;
}

static bool has_edits(const struct batch_entry *entry) {
    return look_at_earlier(entry).has_edits;
}

static bool lacked_the_model(const struct batch_entry *entry) {
    return look_at_earlier(entry).lacked_the_model;
}

static enum status before_training(struct context *cx, const struct batch_entry *entry) {
    const struct session *session = entry->source->user;
    struct removal_rule rule;
    if (has_edits(entry))
        return FAIL(cx, STATUS_OUTPUT,
                    "%s holds your decisions, and a new decomposition would number its components "
                    "otherwise; use the earlier settings and runs, or move that file away",
                    session->table);
    TRY(removal_rule_read(cx, session->request->remove, &rule));
    if (rule.names_labels && cudaica_check_label_model() != CUDAICA_OK)
        return FAIL(cx, STATUS_SYSTEM, "cleaning needs labels, but %s", cudaica_error());
    /* It is of the decomposition that is about to go. */
    (void)os_remove(session->table);
    return STATUS_OK;
}

/* The runs as they were joined for training, with the channels that were decomposed. */
static enum status describe_runs(struct cleaning_task *cleaning, struct recording *recording) {
    struct context *cx = cleaning->cx, quiet = {0}; /* the job has said all there is to say */
    const struct results *results = &cleaning->results;
    struct job job = *cleaning->job;
    enum status status = job_describe_input(&quiet, &job, recording);
    arena_adopt(&cx->arena, &quiet.arena);
    if (status != STATUS_OK)
        return FAIL(cx, status, "%s", quiet.messages.failure);
    if (results->input.channels != recording->input.channels || !results->maps)
        return results_fail_mixed(cx, results);
    recording->channels = results->channels;
    recording->used = context_alloc(cx, results->channels, sizeof *recording->used);
    for (int64_t i = 0; recording->used && i < results->channels; i++)
        recording->used[i] = results->numbers[i] - 1;
    return recording->used ? STATUS_OK : FAIL_MEMORY(cx);
}

static void sort_bad_channels(struct cleaning_task *cleaning, const struct recording *recording) {
    struct context *cx = cleaning->cx;
    const struct input *input = &recording->input;
    const json_t *all = json_object_get(cleaning->report, "bad_channels");
    for (size_t k = 0; input->sensors && k < json_array_size(all); k++) {
        const json_t *bad = json_array_get(all, k);
        int64_t number = json_integer_value(json_object_get(bad, "number"));
        if (number < 1 || number > input->channels ||
            !json_is_true(json_object_get(bad, "left_out")))
            continue;
        const struct sensor *sensor = &input->sensors[number - 1];
        const char *reason = json_string_value(json_object_get(bad, "reason"));
        bool can_interpolate =
            repair_can_interpolate(input, recording->used, recording->channels, sensor);
        reason = reason ? reason : "bad";
        paths_add(cx, &cleaning->bad_labels, sensor->label);
        paths_add(cx, &cleaning->bad_reasons, reason);
        paths_add(cx, can_interpolate ? &cleaning->outcome.interpolated : &cleaning->outcome.marked,
                  sensor->label);
        paths_add(cx, &cleaning->outcome.bad_channels,
                  context_format(cx, "%s (%s; %s)", sensor->label, reason,
                                 can_interpolate ? "interpolated" : "marked as bad"));
    }
}

static enum status mark_what_was_left_out(struct cleaning_task *cleaning, cudaica_data *data) {
    const json_t *gaps = json_object_get(cleaning->report, "left_out");
    int64_t count = (int64_t)json_array_size(gaps);
    double *ends = context_doubles(cleaning->cx, 2 * count);
    if (!ends)
        return FAIL_MEMORY(cleaning->cx);
    for (int64_t k = 0; k < count; k++) {
        const json_t *gap = json_array_get(gaps, (size_t)k);
        ends[2 * k] = json_number_value(json_object_get(gap, "first_sample")) - 1;
        ends[2 * k + 1] = json_number_value(json_object_get(gap, "last_sample"));
    }
    return from_library(cleaning->cx, cudaica_data_describe(data, "marked", ends, 2 * count));
}

static enum status take_figures(struct cleaning_task *cleaning, const struct recording *recording) {
    struct context *cx = cleaning->cx;
    struct cleaning_outcome *outcome = &cleaning->outcome;
    const double *removed = cudaica_array(outcome->figures, "removed", NULL, NULL);
    const double *shares = cudaica_array(outcome->figures, "blink_shares", NULL, NULL);
    for (int64_t k = 0; k < outcome->components; k++)
        if (removed[k] != 0 && !outcome->reasons[k])
            outcome->reasons[k] =
                context_format(cx, "carries %.0f%% of the blinks", 100 * shares[k]);
    int64_t count;
    const double *shown = cudaica_array(outcome->figures, "shown_channels", &count, NULL);
    for (int64_t s = 0; s < count; s++)
        paths_add(cx, &outcome->shown_channels,
                  recording->input.sensors
                      ? recording_channel_sensor(recording, (int64_t)shown[s])->label
                      : "");
    cudaica_message kind;
    const char *text;
    for (int i = 0; (text = cudaica_warning(outcome->figures, i, &kind)); i++)
        context_say(cx, (enum message_kind)kind, "%s", text);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static enum status measure_on(struct cleaning_task *cleaning, struct recording *recording,
                              cudaica_data *data, cudaica_options *options) {
    struct context *cx = cleaning->cx;
    const struct results *results = &cleaning->results;
    struct cleaning_outcome *outcome = &cleaning->outcome;
    int *is_removed = context_alloc(cx, results->components, sizeof *is_removed);
    if (!is_removed)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < results->components; k++)
        is_removed[k] = outcome->reasons[k] != NULL;
    const cudaica_removal removal = {results->components, results->unmixing, results->maps,
                                     is_removed, outcome->takes_blinks};
    TRY(mark_what_was_left_out(cleaning, data));
    TRY(from_library(cx, cudaica_options_set_number(options, "threads", cx->workers)));
    struct reading reading = {.recording = *recording};
    cudaica_data_set_reader(data, reading_read, &reading);
    enum status status = reading_open(&reading, cx);
    if (status == STATUS_OK)
        status =
            from_library(cx, cudaica_measure_cleaning(data, options, &removal, &outcome->figures));
    status = reading_explain(&reading, cx, status);
    reading_close(&reading, cx);
    TRY(status);
    return take_figures(cleaning, recording);
}

static enum status measure(struct cleaning_task *cleaning, struct recording *recording) {
    cudaica_data *data = NULL;
    cudaica_options *options = cudaica_options_new();
    enum status status = job_library_data(cleaning->cx, recording, &data);
    if (status == STATUS_OK)
        status = measure_on(cleaning, recording, data, options);
    cudaica_options_free(options);
    cudaica_data_free(data);
    return status;
}

struct application {
    struct context cx;
    struct apply_request request;
    enum status status;
};

static void apply_to_run(void *shared, int64_t run, int worker) {
    struct application *application = (struct application *)shared + run;
    (void)worker;
    application->status = context_check_stop(&application->cx);
    if (application->status == STATUS_OK)
        application->status = apply_run(&application->cx, &application->request);
}

static const char *list_removed(const struct cleaning_task *cleaning) {
    const char *list = "none";
    for (int64_t k = 0, count = 0; list && k < cleaning->outcome.components; k++)
        if (cleaning->outcome.reasons[k])
            list = count++ ? context_format(cleaning->cx, "%s,%" PRId64, list, k + 1)
                           : context_format(cleaning->cx, "%" PRId64, k + 1);
    return list;
}

static bool was_said(const struct context *cx, const char *text) {
    for (const struct warning *said = cx->messages.warnings; said; said = said->next)
        if (strcmp(said->text, text) == 0)
            return true;
    return false;
}

static enum status apply_to_runs(struct cleaning_task *cleaning) {
    struct context *cx = cleaning->cx;
    const struct session *session = cleaning->session;
    int64_t runs = session->outputs.count;
    int at_once = (int)smaller(runs, parallel_share(cx));
    struct application *all = context_alloc(cx, runs, sizeof *all);
    struct apply_request shared = {
        .stem = session->source.stem,
        .loaded = &cleaning->results,
        .remove = list_removed(cleaning),
        .force = session->batch->force,
        .declared.locations = cleaning->job->locations,
        .repair = {cleaning->bad_labels.items, cleaning->bad_reasons.items,
                   cleaning->bad_labels.count, .interpolates = true,
                   .takes_average_reference = session->request->average_reference},
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t r = 0; r < runs; r++) {
        all[r] = (struct application){{.stop = cx->stop, .workers = parallel_share(cx) / at_once},
                                      .request = shared};
        all[r].request.declared.path = session->source.runs.items[r];
        all[r].request.output = session->outputs.items[r];
    }
    parallel_for(at_once, runs, apply_to_run, all);
    enum status status = STATUS_OK;
    for (int64_t r = 0; r < runs; r++) {
        for (const struct warning *said = all[r].cx.messages.warnings; said; said = said->next)
            if (!said->is_note && !was_said(cx, said->text))
                context_note(cx, "%s", said->text);
        if (status == STATUS_OK && all[r].status != STATUS_OK)
            status = FAIL(cx, all[r].status, "%s", all[r].cx.messages.failure);
        context_release(&all[r].cx);
    }
    return status;
}

static enum status load_results(struct cleaning_task *cleaning) {
    struct context *cx = cleaning->cx;
    TRY(results_take_report(cx, cleaning->job->report_file, cleaning->report, &cleaning->results));
    TRY(linalg_enter(cx));
    enum status status =
        results_load_matrices(cx, cleaning->session->source.stem, &cleaning->results);
    linalg_leave();
    return status;
}

static enum status clean(struct cleaning_task *cleaning) {
    struct context *cx = cleaning->cx;
    const struct session *session = cleaning->session;
    struct cleaning_outcome *outcome = &cleaning->outcome;
    struct recording recording;
    TRY(load_results(cleaning));
    *outcome = (struct cleaning_outcome){
        .components = cleaning->results.components,
        .reasons = context_alloc(cx, cleaning->results.components, sizeof *outcome->reasons),
        .follows_table = decisions_are_edited(cx, session, cleaning->report),
        .average_reference = session->request->average_reference,
        .table = basename(session->table),
        .outputs = session->outputs,
    };
    if (!outcome->reasons)
        return FAIL_MEMORY(cx);
    if (outcome->follows_table)
        context_note(cx, "%s has been edited, so it decides what is removed", outcome->table);
    TRY(outcome->follows_table ? decisions_read(cleaning) : decisions_follow_rule(cleaning));
    TRY(describe_runs(cleaning, &recording));
    sort_bad_channels(cleaning, &recording);
    TRY(measure(cleaning, &recording));
    TRY(apply_to_runs(cleaning));
    context_log(cx, "Removed components: %s", list_removed(cleaning));
    return account_write(cleaning);
}

static void repeat_warnings(struct context *cx, const json_t *account) {
    const json_t *warnings = json_object_get(account, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            context_warn(cx, "%s", json_string_value(json_array_get(warnings, i)));
}

static enum status clean_if_due(struct cleaning_task *cleaning, struct batch_entry *entry) {
    struct context *cx = cleaning->cx;
    const struct batch_request *batch = cleaning->session->batch;
    if (entry->row.verdict && strcmp(entry->row.verdict, verdict_name(VERDICT_POOR)) == 0)
        return FAIL(cx, STATUS_CONVERGENCE, "nothing was cleaned, as the decomposition is poor");
    if (!cleaning->report)
        return FAIL(cx, STATUS_DATA,
                    "the report %s is damaged; delete it, and run the command again",
                    entry->job.report_file);
    const json_t *account = account_if_current(cx, cleaning->session, cleaning->report);
    if (account && !batch->force) {
        repeat_warnings(cx, account);
    } else if (batch->merge) {
        entry->row = (struct batch_row){.state = JOB_PENDING};
        return STATUS_OK;
    } else {
        entry->row.state = JOB_DONE;
        TRY(clean(cleaning));
    }
    account_fill_row(cleaning->report, entry);
    return STATUS_OK;
}

static enum status follow(struct context *cx, struct batch_entry *entry) {
    struct cleaning_task cleaning = {cx, entry->source->user, &entry->job,
                                     .report = json_load_file(entry->job.report_file, 0, NULL)};
    enum status status = clean_if_due(&cleaning, entry);
    cudaica_result_free(cleaning.outcome.figures);
    json_decref(cleaning.report);
    return status;
}

const struct batch_sequel cleaning_sequel = {
    .title = "Cleaning of a study",
    .columns = {"bad_channels", "removed_components", "seconds_left_out", "blink_left",
                "alpha_left"},
    .legend = "Bad channels were interpolated, or marked where they have no position. The seconds "
              "were left out of the training, and are still in the cleaned runs. What is left of "
              "the blinks' height, and of the alpha power at the back of the head, is in percent.",
    .must_keep_result = has_edits,
    .must_redo = lacked_the_model,
    .before_training = before_training,
    .follow = follow,
};
