/* The report's `cleaning`. Users' programs read its fields, and a rerun tells by them what is done.
 */
#include "clean/parts.h"

#include "base/os/files.h"
#include "formats/text_file.h"
#include "job/fingerprint.h"
#include "report/json_values.h"
#include "report/verdict.h"

#include <string.h>

enum { MOST_PAGE_BYTES = 1 << 30 };

static json_t *list_texts(struct context *cx, struct paths texts, bool are_paths) {
    json_t *array = json_array();
    for (int64_t i = 0; i < texts.count; i++)
        append(cx, array, text(cx, are_paths ? basename(texts.items[i]) : texts.items[i]));
    return array;
}

/* All that decides the outputs, besides the results. */
static json_t *describe_request(struct context *cx, const struct session *session,
                                const char *table) {
    return json_pack("{s:o, s:s, s:o, s:o}", "remove", text(cx, session->request->remove),
                     "reference", session->request->average_reference ? "average" : "unchanged",
                     "table", fingerprint_of_file(cx, table), "outputs",
                     list_texts(cx, session->outputs, true));
}

const json_t *account_if_current(struct context *cx, const struct session *session,
                                 const json_t *report) {
    const json_t *account = json_object_get(report, "cleaning");
    json_t *request = describe_request(cx, session, session->table);
    bool is_current = json_equal(request, json_object_get(account, "request"));
    json_decref(request);
    for (int64_t r = 0; r < session->outputs.count; r++) {
        const char *output = session->outputs.items[r];
        const char *samples = path_with_extension(cx, output, ".eeg");
        is_current &= os_exists(output) &&
                      (!session->request->as_brainvision || (samples && os_exists(samples)));
    }
    return is_current ? account : NULL;
}

static json_t *list_removed(const struct cleaning_task *cleaning) {
    json_t *array = json_array();
    for (int64_t k = 0; k < cleaning->results.components; k++)
        if (cleaning->outcome.reasons[k])
            append(cleaning->cx, array, json_integer(k + 1));
    return array;
}

static json_t *list_warnings(struct context *cx) {
    json_t *array = json_array();
    for (const struct warning *said = cx->messages.warnings; said; said = said->next)
        if (!said->is_note)
            append(cx, array, text(cx, said->text));
    return array;
}

/* An earlier cleaning's warnings are the last of the report's, and give way. */
static void amend_report(struct cleaning_task *cleaning, const char *table) {
    struct context *cx = cleaning->cx;
    const struct cleaning_outcome *outcome = &cleaning->outcome;
    json_t *report = cleaning->report, *earlier = json_object_get(report, "cleaning");
    json_t *all = json_object_get(report, "warnings"), *own = list_warnings(cx);
    for (size_t i = json_array_size(json_object_get(earlier, "warnings")); i > 0; i--)
        json_array_remove(all, json_array_size(all) - 1);
    json_array_extend(all, own);
    bool is_doubtful = json_array_size(all) > json_array_size(json_object_get(report, "notes"));
    json_t *written = outcome->follows_table
                          ? json_incref(json_object_get(earlier, "table_written"))
                          : fingerprint_of_file(cx, table);
    json_t *account = json_pack(
        "{s:o, s:o, s:o, s:i, s:o, s:o, s:o, s:b, s:o, s:o?}", "removed", list_removed(cleaning),
        "interpolated", list_texts(cx, outcome->interpolated, false), "marked_bad",
        list_texts(cx, outcome->marked, false), "blinks",
        (int)cudaica_number(outcome->figures, "blinks"), "blink_left",
        number(cudaica_number(outcome->figures, "blink_left")), "alpha_left",
        number(cudaica_number(outcome->figures, "alpha_left")), "warnings", own, "follows_table",
        outcome->follows_table, "request", describe_request(cx, cleaning->session, table),
        "table_written", written);
    const char *verdict = verdict_name(is_doubtful ? VERDICT_DOUBTFUL : VERDICT_SOUND);
    put(cx, report, "cleaning", account);
    put(cx, report, "verdict", json_string(verdict));
}

static enum status open_private(struct cleaning_task *cleaning, struct staged_file *file,
                                const char *role, const char *path) {
    TRY(staged_open(cleaning->cx, file, role, path));
    staged_keep_private(file, cleaning->session->source.runs);
    return STATUS_OK;
}

static enum status write_all(struct cleaning_task *cleaning, struct staged_file files[3]) {
    struct context *cx = cleaning->cx;
    const struct job *job = cleaning->job;
    const char *table = cleaning->session->table;
    struct staged_file *next = files;
    char *page;
    if (!cleaning->outcome.follows_table) {
        if (decisions_are_edited(cx, cleaning->session, cleaning->report))
            return FAIL(cx, STATUS_OUTPUT, "%s was edited meanwhile; run the command again", table);
        TRY(open_private(cleaning, next, "the table of components", table));
        decisions_put(cleaning, next->stream);
        TRY(staged_contents(cx, next++, &table));
    }
    TRY(text_file_read(cx, "the page", job->html_file, MOST_PAGE_BYTES, &page));
    TRY(open_private(cleaning, next, "the page", job->html_file));
    cleaning_amend_page(cx, &cleaning->outcome, page, next++->stream);
    amend_report(cleaning, table);
    TRY(open_private(cleaning, next, "the report", job->report_file));
    bool dumped = json_dumpf(cleaning->report, next->stream, JSON_INDENT(2)) == 0;
    fputc('\n', next->stream);
    if (cx->arena.exhausted || (!dumped && !ferror(next->stream)))
        return FAIL_MEMORY(cx);
    return staged_commit(cx, files, (int)(next + 1 - files));
}

enum status account_write(struct cleaning_task *cleaning) {
    struct staged_file files[3] = {{0}};
    enum status status = write_all(cleaning, files);
    for (int i = 0; i < 3; i++)
        staged_close(&files[i]);
    return status;
}

static const char *percentage(struct context *cx, const json_t *share) {
    return json_is_number(share) ? context_format(cx, "%.1f", 100 * json_number_value(share))
                                 : NULL;
}

static const char *count(struct context *cx, size_t items) {
    return context_format(cx, "%d", (int)items);
}

void account_fill_row(const json_t *report, struct batch_entry *entry) {
    struct context *cx = &entry->cx;
    const json_t *account = json_object_get(report, "cleaning");
    const json_t *input = json_object_get(report, "input"),
                 *gaps = json_object_get(report, "left_out");
    const json_t *blink = json_object_get(account, "blink_left");
    const json_t *alpha = json_object_get(account, "alpha_left");
    double rate = json_number_value(json_object_get(input, "sample_rate")), left_out = 0;
    for (size_t k = 0; k < json_array_size(gaps); k++)
        left_out += json_number_value(json_object_get(json_array_get(gaps, k), "last_sample")) + 1 -
                    json_number_value(json_object_get(json_array_get(gaps, k), "first_sample"));
    const char **cells = entry->row.further_cells;
    *cells++ = count(cx, json_array_size(json_object_get(account, "interpolated")) +
                             json_array_size(json_object_get(account, "marked_bad")));
    *cells++ = count(cx, json_array_size(json_object_get(account, "removed")));
    *cells++ = rate > 0 ? context_format(cx, "%.1f", left_out / rate) : NULL;
    *cells++ = percentage(cx, blink);
    *cells = percentage(cx, alpha);
    entry->row.badness =
        json_number_value(blink) + (json_is_number(alpha) ? 1 - json_number_value(alpha) : 0);
}
