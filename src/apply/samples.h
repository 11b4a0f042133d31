/* The work on a recording's samples. Activations are not centred, as in EEGLAB. */
#ifndef CUDAICA_APPLY_SAMPLES_H
#define CUDAICA_APPLY_SAMPLES_H

#include "apply/repair.h"
#include "formats/export.h"
#include "formats/staged_file.h"

struct cleaning {
    const struct recording *recording;
    const int64_t *indices; /* the recording's, for each decomposed channel */
    int64_t channels, removed_count;
    const double *unmixing, *maps; /* a row for each component that is removed */
    struct repair repair;
};

/* The doubles that cleaning_apply works in. */
int64_t cleaning_room(const struct cleaning *cleaning);

/* Cleans a piece where it lies, on any thread between linalg_enter and linalg_leave. Returns how
 * many of its samples are not finite. */
int64_t cleaning_apply(const struct cleaning *cleaning, struct piece piece, double *room);

/* Reads, cleans and appends all the samples, holding only a piece for each thread. */
enum status cleaning_write(struct context *cx, const struct cleaning *cleaning,
                           struct pieces *pieces, const struct export *export,
                           struct staged_file *file);

#endif
