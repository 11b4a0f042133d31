/* The _components.tsv, with the columns of MNE-BIDS-Pipeline's. It numbers components from 0. */
#include "clean/parts.h"

#include "apply/component_list.h"
#include "base/os/files.h"
#include "formats/table.h"
#include "job/fingerprint.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define ROLE "the table of components"

bool decisions_are_edited(struct context *cx, const struct session *session, const json_t *report) {
    if (!os_is_listed(session->table))
        return false;
    json_t *found = fingerprint_of_file(cx, session->table);
    const json_t *written = json_object_get(json_object_get(report, "cleaning"), "table_written");
    bool is_ours = json_is_string(found) && json_equal(found, written);
    json_decref(found);
    return !is_ours;
}

/* Rounded down, as on the page. */
static const char *label_with_probability(const struct cleaning_task *cleaning, int64_t k,
                                          int label) {
    return context_format(cleaning->cx, "%s %.0f%%", label_names[label],
                          floor(100 * cleaning->results.probabilities[k * LABELS + label]));
}

/* Null without labels. */
static const char *likeliest_label(const struct cleaning_task *cleaning, int64_t k) {
    const double *probabilities = cleaning->results.probabilities;
    int best = 0;
    for (int label = 0; probabilities && label < LABELS; label++)
        best = probabilities[k * LABELS + label] > probabilities[k * LABELS + best] ? label : best;
    return probabilities ? label_with_probability(cleaning, k, best) : NULL;
}

enum status decisions_follow_rule(struct cleaning_task *cleaning) {
    struct context *cx = cleaning->cx;
    const struct results *results = &cleaning->results;
    struct removal_rule rule;
    TRY(removal_rule_read(cx, cleaning->session->request->remove, &rule));
    TRY(removal_rule_check_range(cx, &rule, results->components));
    if (rule.names_labels && !results->probabilities)
        context_warn(cx,
                     "no component is removed by its label, as there are none: %s; choose on the "
                     "page, mark your choice in %s, and run the same command",
                     results->labels_reason, basename(cleaning->session->table));
    for (int64_t k = 0; k < results->components; k++) {
        int label = removal_rule_label(&rule, results, k);
        if (label >= 0 && results->probabilities)
            cleaning->outcome.reasons[k] = label_with_probability(cleaning, k, label);
        else if (rule.is_named[k])
            cleaning->outcome.reasons[k] = "named by --remove";
    }
    cleaning->outcome.takes_blinks = rule.thresholds[LABEL_OF_EYES] > 0 && results->probabilities;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status decisions_read(struct cleaning_task *cleaning) {
    struct context *cx = cleaning->cx;
    int64_t n = cleaning->results.components, numbers, statuses;
    struct table table = {ROLE, cleaning->session->table, '\t', .most_rows = CUDAICA_MAX_CHANNELS};
    bool *is_listed = context_alloc(cx, n, sizeof *is_listed);
    if (!is_listed)
        return FAIL_MEMORY(cx);
    TRY(table_read(cx, &table));
    TRY(table_require(cx, &table, "component", &numbers));
    TRY(table_require(cx, &table, "status", &statuses));
    for (int64_t row = 0; row < table.rows; row++) {
        const char *status = table_cell(&table, row, statuses);
        double number;
        TRY(table_number(cx, &table, row, numbers, &number));
        if (!(number >= 0 && number < (double)n) || number != floor(number) ||
            is_listed[(int64_t)number])
            return FAIL(cx, STATUS_DATA,
                        ROLE " %s has component '%s' twice, or out of range: it needs one row for "
                             "each of 0 to %" PRId64,
                        table.path, table_cell(&table, row, numbers), n - 1);
        int64_t k = (int64_t)number;
        is_listed[k] = true;
        if (strcasecmp(status, "bad") == 0)
            cleaning->outcome.reasons[k] =
                likeliest_label(cleaning, k) ? likeliest_label(cleaning, k) : "no label";
        else if (strcasecmp(status, "good") != 0)
            return FAIL(cx, STATUS_DATA,
                        ROLE " %s gives component %" PRId64 " the status '%s'; write good or bad",
                        table.path, k, status);
    }
    if (table.rows != n)
        return FAIL(cx, STATUS_DATA,
                    ROLE " %s has %" PRId64 " rows, but there are %" PRId64 " components",
                    table.path, table.rows, n);
    return STATUS_OK;
}

void decisions_put(const struct cleaning_task *cleaning, FILE *table) {
    fputs("component\ttype\tdescription\tstatus\tstatus_description\n", table);
    for (int64_t k = 0; k < cleaning->results.components; k++) {
        const char *label = likeliest_label(cleaning, k), *reason = cleaning->outcome.reasons[k];
        fprintf(table, "%" PRId64 "\tica\tIC %" PRId64 " on the page%s%s\t%s\t%s\n", k, k + 1,
                label ? ": " : "", label ? label : "", reason ? "bad" : "good",
                reason ? reason : "n/a");
    }
}
