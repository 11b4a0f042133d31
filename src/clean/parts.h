/* What the files of src/clean ask of each other. */
#ifndef CUDAICA_CLEAN_PARTS_H
#define CUDAICA_CLEAN_PARTS_H

#include "clean/clean.h"
#include "formats/staged_file.h"
#include "report/cleaning_html.h"
#include "results/results.h"

#include <jansson.h>

/* Runs that are decomposed together. */
struct session {
    struct batch_source source; /* has the runs and the results' stem */
    const struct clean_request *request;
    const struct batch_request *batch;
    struct paths outputs; /* one for each run */
    const char *table;    /* of decisions */
    bool is_bids;
};

/* One session's cleaning, under way. */
struct cleaning_task {
    struct context *cx;
    const struct session *session;
    const struct job *job;
    json_t *report;
    struct results results;
    struct paths bad_labels, bad_reasons; /* of channels */
    struct cleaning_outcome outcome;
};

extern const struct batch_sequel cleaning_sequel;

/* Refuses a folder that is some other BIDS dataset, such as the study itself. */
enum status derivative_check_folder(struct context *cx, const char *folder,
                                    const struct batch_source *sessions);

/* ---- The table of decisions ---- */

/* Whether there is a table that is not, byte for byte, the one that this report's cleaning wrote.
 */
bool decisions_are_edited(struct context *cx, const struct session *session, const json_t *report);

/* Both fill in the reasons for which components are removed. */
enum status decisions_follow_rule(struct cleaning_task *cleaning);
enum status decisions_read(struct cleaning_task *cleaning);

void decisions_put(const struct cleaning_task *cleaning, FILE *table);

/* ---- What the report says of it ---- */

/* The report's `cleaning`, if that was made as the session now asks and its outputs are there. */
const json_t *account_if_current(struct context *cx, const struct session *session,
                                 const json_t *report);

/* Amends the report and the page, and writes the table unless it was edited: all or none. The
 * context's warnings count as the cleaning's. */
enum status account_write(struct cleaning_task *cleaning);

/* Gives the row the figures and the verdict of a report that has been amended. */
void account_fill_row(const json_t *report, struct batch_entry *entry);

#endif
