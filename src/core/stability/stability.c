#include "core/stability/stability.h"

#include "base/linalg.h"
#include "core/stability/clustering.h"

#include <inttypes.h>
#include <string.h>

static void note_poor_runs(struct context *cx, int64_t asked, const struct repetition *repetition) {
    if (repetition->bootstraps < asked)
        context_note(cx,
                     "%" PRId64 " of %" PRId64 " bootstraps could not be fitted and were left out; "
                     "a channel that is flat for most of the recording can cause that",
                     asked - repetition->bootstraps, asked);
    if (repetition->unconverged)
        context_note(cx,
                     "%" PRId64 " of %" PRId64 " bootstraps did not converge, which can lower the "
                     "components' stability; raise maxsteps",
                     repetition->unconverged, asked);
}

/* Sorts them. */
static double median(double *values, int64_t count) {
    linalg_sort_ascending(values, count);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The scratch context frees the similarities, which are many, at once. */
static enum status cluster(struct context *scratch, struct trainer *trainer,
                           struct decomposition *result, const double *scatter) {
    struct repetition *repetition = &result->repetition;
    int64_t n = trainer->width, count = (repetition->bootstraps + 1) * n;
    size_t row_bytes = (size_t)n * sizeof(double);
    double *weights = context_doubles(scratch, count * n);
    if (!weights)
        return FAIL_MEMORY(scratch);
    for (int64_t k = 0; k < n; k++)
        memcpy(weights + k * n, result->trained_weights + result->order[k].trained_row * n,
               row_bytes);
    memcpy(weights + n * n, repetition->weights, (size_t)(count - n) * row_bytes);
    struct unit_rows rows;
    TRY(unit_rows_find(scratch, weights, count, n, scatter, &rows));
    TRY(clustering_find_stability(scratch, rows, repetition->stability));
    repetition->median_stability = median(memcpy(weights, repetition->stability, row_bytes), n);
    return STATUS_OK;
}

enum status stability_measure(struct trainer *trainer, int64_t asked,
                              struct decomposition *result) {
    struct context *cx = trainer->cx;
    struct repetition *repetition = &result->repetition;
    int64_t n = trainer->width, rows = repetition->bootstraps * n;
    note_poor_runs(cx, asked, repetition);
    if (rows == 0)
        return STATUS_OK;
    double *scatter = context_doubles(cx, n * n);
    repetition->unmixing = context_doubles(cx, rows * result->channels);
    repetition->stability = context_doubles(cx, n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(repetition->unmixing, repetition->weights, trainer->map.matrix, rows, n,
                    result->channels);
    TRY(trainer->ops->scatter(trainer, scatter));

    struct context scratch = {.stop = cx->stop, .workers = cx->workers};
    enum status status = cluster(&scratch, trainer, result, scatter);
    if (status != STATUS_OK)
        context_set_failure(cx, "%s", scratch.messages.failure);
    context_release(&scratch);
    return status;
}
