/* Saving a solver's state between passes, and going on from it. For a job without
 * CheckpointFile the checkpoint is null, and binding or closing it does nothing. */
#ifndef CUDAICA_CHECKPOINT_H
#define CUDAICA_CHECKPOINT_H

#include "job/job.h"

struct checkpoint;

/* Gives a complete job the defaults of the release that began its checkpoint. */
enum status checkpoint_restore_defaults(struct context *cx, struct job *job);

/* Refuses a file that is damaged or from other settings. A job whose seed was drawn gets the
 * file's seed instead. The job must have been fitted to its shape. */
enum status checkpoint_open(struct context *cx, struct job *job, struct checkpoint **opened);

/* Refuses a file from other data. The recording must have been read. */
enum status checkpoint_bind(struct checkpoint *checkpoint, const struct recording *recording,
                            uint32_t checksum);

/* Overwrites a fresh state with the file's, if there is one. `platform` is the library's text. */
enum status checkpoint_resume(struct checkpoint *checkpoint, const char *platform,
                              cudaica_state *state);

/* Keeps a copy of the state, and saves it when that is due. */
enum status checkpoint_after_pass(struct checkpoint *checkpoint, const cudaica_state *state);

/* Removes the file after a success, and saves the last whole pass after an interruption. Returns
 * the job's status. */
enum status checkpoint_close(struct checkpoint *checkpoint, enum status status);

#endif
