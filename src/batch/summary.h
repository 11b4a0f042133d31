/* The columns of a batch's summary, for the terminal, the CSV file and the page. */
#ifndef CUDAICA_SUMMARY_H
#define CUDAICA_SUMMARY_H

#include "batch/batch.h"

/* Users' programs read these columns. New ones may be added at the end; none may change or go. */
enum column {
    COLUMN_RECORDING,
    COLUMN_RANK,
    COLUMN_PASSES,
    COLUMN_CONVERGED,
    COLUMN_MIR,
    COLUMN_WARNINGS,
    COLUMN_SECONDS,
    COLUMN_STATUS,
    COLUMN_COMPONENTS,
    COLUMN_DEVICE,
    COLUMN_MESSAGE,
    COLUMN_VERDICT,
    COLUMN_STABILITY,
    COLUMN_COUNT
};

/* A sequel's columns follow these. */
int summary_column_count(const struct batch *batch);
const char *summary_column_name(const struct batch *batch, int column);

/* Never null: what is unknown is empty, and a lack of memory is left in the context. */
const char *summary_cell(struct context *cx, const struct batch_entry *entry, int column);

/* Such as "30 done, 2 failed". */
const char *summary_totals(struct context *cx, const struct batch *batch);
int64_t summary_count(const struct batch *batch, enum job_state state);

enum status summary_write(struct context *cx, const struct batch *batch);

#endif
