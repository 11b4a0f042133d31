/* Saving a solver's state between passes, and going on from it. The context holds the checkpoint;
 * for a job without CheckpointFile every call does nothing. */
#ifndef CUDAICA_CHECKPOINT_H
#define CUDAICA_CHECKPOINT_H

#include "core/backend.h"
#include "cudaica.h"

/* Names, order and layout are part of the format in doc/checkpoints.md. */
struct checkpoint_part {
    const char *name;
    void *data;
    size_t bytes;
};

/* All that one pass hands to the next. Of the outcome, the restarts and the history are kept. */
struct solver_state {
    const struct checkpoint_part *parts;
    size_t count;
    struct training_outcome *outcome;
};

/* Refuses a file that is damaged or from other settings. A job whose seed was drawn gets the
 * file's seed instead. The job must have been fitted to its shape. */
enum status checkpoint_open(struct context *cx, struct job *job);

/* Refuses a file from other data. The recording must have been read. */
enum status checkpoint_bind(struct context *cx, const struct recording *recording,
                            const struct backend *backend);

/* Overwrites a fresh state with the file's, if there is one. */
enum status checkpoint_resume(struct context *cx, const struct solver_state *state);

/* Keeps a copy of the state, and saves it when that is due. */
enum status checkpoint_after_pass(struct context *cx, const struct solver_state *state);

/* Removes the file after a success, and saves the last whole pass after an interruption. Returns
 * the job's status. */
enum status checkpoint_close(struct context *cx, enum status status);

#endif
