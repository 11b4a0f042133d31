#include "batch/summary.h"

#include "base/text.h"
#include "formats/staged_file.h"
#include "report/html.h"
#include "report/verdict.h"
#include "results/shared_paths.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const column_names[COLUMN_COUNT] = {
    "recording", "rank",       "passes", "converged", "mir",     "warnings",  "seconds",
    "status",    "components", "device", "message",   "verdict", "stability",
};

int summary_column_count(const struct batch *batch) {
    return COLUMN_COUNT + (batch->request->sequel ? MOST_FURTHER_COLUMNS : 0);
}

const char *summary_column_name(const struct batch *batch, int column) {
    const struct batch_sequel *sequel = batch->request->sequel;
    if (column < COLUMN_COUNT)
        return column_names[column];
    return sequel ? sequel->columns[column - COLUMN_COUNT] : "";
}

static const char *figure(struct context *cx, const struct batch_row *row, int column) {
    switch (column) {
    case COLUMN_RANK:
        return context_format(cx, "%" PRId64, row->rank);
    case COLUMN_PASSES:
        return context_format(cx, "%" PRId64, row->passes);
    case COLUMN_CONVERGED:
        return row->converged ? "true" : "false";
    case COLUMN_MIR:
        return isfinite(row->mir) ? context_format(cx, "%.3f", row->mir) : NULL;
    case COLUMN_WARNINGS:
        return context_format(cx, "%" PRId64, row->warnings);
    case COLUMN_SECONDS:
        return context_format(cx, "%.2f", row->seconds);
    case COLUMN_COMPONENTS:
        return context_format(cx, "%" PRId64, row->components);
    case COLUMN_STABILITY:
        return isfinite(row->stability) ? context_format(cx, "%.3f", row->stability) : NULL;
    case COLUMN_DEVICE:
        return row->device;
    default:
        return row->further_cells[column - COLUMN_COUNT];
    }
}

const char *summary_cell(struct context *cx, const struct batch_entry *entry, int column) {
    const struct batch_row *row = &entry->row;
    const char *text = column == COLUMN_RECORDING ? text_as_utf8(cx, entry->name)
                       : column == COLUMN_STATUS  ? job_state_names[row->state]
                       : column == COLUMN_VERDICT ? row->verdict
                       : column == COLUMN_MESSAGE
                           ? text_as_utf8(cx, row->message ? row->message : "")
                       : row_has_result(row) ? figure(cx, row, column)
                                             : NULL;
    return text ? text : "";
}

int64_t summary_count(const struct batch *batch, enum job_state state) {
    int64_t count = 0;
    for (int64_t i = 0; i < batch->count; i++)
        count += batch->share[i]->row.state == state;
    return count;
}

const char *summary_totals(struct context *cx, const struct batch *batch) {
    const char *text = context_format(cx, "%" PRId64 " done", summary_count(batch, JOB_DONE));
    for (int state = 0; state < JOB_STATE_COUNT && text; state++) {
        int64_t count = summary_count(batch, (enum job_state)state);
        if (state != JOB_DONE && count > 0)
            text = context_format(cx, "%s, %" PRId64 " %s", text, count, job_state_names[state]);
    }
    return text ? text : "";
}

/* A spreadsheet would run a text that starts like a formula, quoted or not. */
static void put_csv_text(FILE *csv, const char *text) {
    char first = text[strspn(text, " \t\r\n")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", csv);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', csv);
        fputc(*text, csv);
    }
    fputc('"', csv);
}

static void put_csv(struct context *cx, FILE *csv, const struct batch *batch) {
    int count = summary_column_count(batch);
    for (int column = 0; column < count; column++)
        fprintf(csv, "%s%c", summary_column_name(batch, column), column + 1 < count ? ',' : '\n');
    for (int64_t i = 0; i < batch->count; i++)
        for (int column = 0; column < count; column++) {
            const char *text = summary_cell(cx, batch->share[i], column);
            if (column == COLUMN_RECORDING || column == COLUMN_DEVICE || column == COLUMN_MESSAGE)
                put_csv_text(csv, text);
            else
                fputs(text, csv);
            fputc(column + 1 < count ? ',' : '\n', csv);
        }
}

/* Relative, so that the links survive when a study is copied from a cluster. */
static void put_address(FILE *page, const char *from, const char *to) {
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    for (const char *at = from + shared; *at; at++)
        if (*at == '/')
            fputs("../", page);
    for (const unsigned char *at = (const unsigned char *)to + shared; *at; at++)
        fprintf(page, isalnum(*at) || strchr("/.-_", *at) ? "%c" : "%%%02X", *at);
}

static void put_name(struct context *cx, FILE *page, const char *page_path,
                     const struct batch_entry *entry) {
    const char *report = entry->job.html_file ? entry->job.html_file : entry->job.report_file;
    char *resolved;
    bool linked = (row_has_result(&entry->row) || entry->row.verdict) && report &&
                  staged_resolve(cx, "", report, &resolved) == STATUS_OK;
    if (linked) {
        fputs("<a href=\"", page);
        put_address(page, page_path, resolved);
        fputs("\">", page);
    }
    html_text(cx, page, text_shared(cx, page_path, entry->name));
    fputs(linked ? "</a>" : "", page);
}

static bool has_verdict(const struct batch_row *row, enum verdict verdict) {
    return row->verdict && strcmp(row->verdict, verdict_name(verdict)) == 0;
}

/* In the order of the page. */
enum concern { CONCERN_BAD, CONCERN_DOUBTFUL, CONCERN_NONE, CONCERN_COUNT };

static enum concern concern_of(const struct batch_row *row) {
    if (!row_has_result(row) || has_verdict(row, VERDICT_POOR))
        return CONCERN_BAD;
    return row->warnings && !has_verdict(row, VERDICT_SOUND) ? CONCERN_DOUBTFUL : CONCERN_NONE;
}

struct page_columns {
    int count, each[COLUMN_COUNT + MOST_FURTHER_COLUMNS];
};

/* After the name. The first two say most, and are all that a phone shows unscrolled. */
static struct page_columns choose_page_columns(const struct batch *batch) {
    struct page_columns columns = {8,
                                   {COLUMN_VERDICT, COLUMN_STATUS, COLUMN_WARNINGS, COLUMN_RANK,
                                    COLUMN_PASSES, COLUMN_CONVERGED, COLUMN_MIR, COLUMN_SECONDS}};
    if (batch->request->sequel)
        columns.count = 2;
    for (int column = COLUMN_COUNT; column < summary_column_count(batch); column++)
        columns.each[columns.count++] = column;
    bool has_bootstraps = false;
    for (int64_t i = 0; i < batch->count; i++)
        has_bootstraps |=
            row_has_result(&batch->share[i]->row) && isfinite(batch->share[i]->row.stability);
    if (has_bootstraps)
        columns.each[columns.count++] = COLUMN_STABILITY;
    return columns;
}

/* Otherwise in the order of the list. */
static int worst_first(const void *left, const void *right) {
    const struct batch_entry *one = *(struct batch_entry *const *)left;
    const struct batch_entry *other = *(struct batch_entry *const *)right;
    if (concern_of(&one->row) != concern_of(&other->row))
        return concern_of(&one->row) < concern_of(&other->row) ? -1 : 1;
    if (one->row.badness != other->row.badness)
        return one->row.badness > other->row.badness ? -1 : 1;
    return (one > other) - (one < other);
}

static void put_row(struct context *cx, FILE *page, const char *page_path,
                    const struct batch_entry *entry, const struct page_columns *columns) {
    static const char *const classes[CONCERN_COUNT] = {"bad", "doubtful", ""};
    const char *message = summary_cell(cx, entry, COLUMN_MESSAGE);
    fprintf(page, "<tbody class=\"%s\">\n<tr><td class=\"name\">",
            classes[concern_of(&entry->row)]);
    put_name(cx, page, page_path, entry);
    for (int i = 0; i < columns->count; i++)
        fprintf(page, "</td><td>%s", summary_cell(cx, entry, columns->each[i]));
    fputs("</td></tr>\n", page);
    if (*message) {
        fprintf(page, "<tr><td class=\"note\" colspan=\"%d\"><div>", 1 + columns->count);
        html_text(cx, page, text_shared(cx, page_path, message));
        fputs("</div></td></tr>\n", page);
    }
    fputs("</tbody>\n", page);
}

static void put_totals(struct context *cx, FILE *page, const struct batch *batch) {
    int64_t concerning = 0;
    for (int64_t i = 0; i < batch->count; i++)
        concerning += concern_of(&batch->share[i]->row) != CONCERN_NONE;
    fprintf(page, "<p>%s. ", summary_totals(cx, batch));
    if (concerning == 0)
        fputs("None is in doubt.</p>\n", page);
    else
        fprintf(page, "<b>%" PRId64 " %s first.</b></p>\n", concerning,
                concerning == 1 ? "needs a look, and comes" : "need a look, and come");
}

static void put_heading(FILE *page, const char *name) {
    fputs("<th>", page);
    for (; *name; name++)
        fprintf(page, *name == '_' ? "<br>" : "%c", *name);
    fputs("</th>", page);
}

static void put_page(struct context *cx, const struct staged_file *file,
                     const struct batch *batch) {
    FILE *page = file->stream;
    const struct batch_sequel *sequel = batch->request->sequel;
    const struct page_columns columns = choose_page_columns(batch);
    struct batch_entry **sorted = arena_copy(&cx->arena, (const void *)batch->share, batch->count,
                                             sizeof(struct batch_entry *));
    if (!sorted)
        return;
    qsort((void *)sorted, (size_t)batch->count, sizeof(struct batch_entry *), worst_first);
    html_begin(cx, page, sequel ? sequel->title : "ICA of a batch of recordings");
    put_totals(cx, page, batch);
    fprintf(page, "<div class=\"wide\"><table>\n<thead><tr><th>%s</th>",
            column_names[COLUMN_RECORDING]);
    for (int i = 0; i < columns.count; i++)
        put_heading(page, summary_column_name(batch, columns.each[i]));
    fputs("</tr></thead>\n", page);
    for (int64_t i = 0; i < batch->count; i++)
        put_row(cx, page, file->destination ? file->destination : "", sorted[i], &columns);
    fprintf(page, "</table></div>\n<p class=\"note\">%s ",
            sequel ? sequel->legend : "mir is the mutual information removed, in bits per sample.");
    if (columns.each[columns.count - 1] == COLUMN_STABILITY)
        fputs("stability is the median over the components, and is 1 if all recur in every "
              "bootstrap. ",
              page);
    fputs("A name links to its report.</p>\n", page);
    html_end(page);
}

static enum status write_both(struct context *cx, const struct batch *batch,
                              struct staged_file files[2]) {
    TRY(staged_open(cx, &files[0], "the summary", batch->csv_file));
    TRY(staged_open(cx, &files[1], "the summary", batch->html_file));
    put_csv(cx, files[0].stream, batch);
    put_page(cx, &files[1], batch);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : staged_commit(cx, files, 2);
}

enum status summary_write(struct context *cx, const struct batch *batch) {
    struct staged_file files[2] = {{0}};
    enum status status = write_both(cx, batch, files);
    staged_close(&files[0]);
    staged_close(&files[1]);
    return status;
}
