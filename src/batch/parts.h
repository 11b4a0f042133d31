/* What the files of src/batch ask of each other. */
#ifndef CUDAICA_BATCH_PARTS_H
#define CUDAICA_BATCH_PARTS_H

#include "batch/batch.h"
#include "batch/schedule.h"
#include "job/fingerprint.h"

/* Refuses a file that one job writes and anything else in the batch reads or writes. */
enum status clashes_check(struct context *cx, const struct batch *batch);

/* A new object that tells the job's settings and the contents of its inputs. */
json_t *record_identity(struct context *cx, const struct job *job, const struct input *input);

/* Takes the entry's row from its record, if that has this identity and its outputs are whole. */
bool record_recall(struct context *cx, struct batch_entry *entry, const struct input *input,
                   const json_t *identity);

/* The same for a job that was refused unread, and so has a null identity. */
bool record_recall_refusal(struct batch_entry *entry);

/* Whether the entry's last run left results, whatever its settings were. */
bool record_has_result(const struct batch_entry *entry);

/* `outputs` holds the digests of what the job wrote. */
enum status record_write(struct context *cx, const struct batch_entry *entry, json_t *identity,
                         json_t *outputs);

/* Finds the cards and cores that the batch may use. Trouble with the device that the command asked
 * for ends the batch. A script that asks for another fails alone, later. The devices are
 * described only if a job may use a GPU; the caller frees them. */
enum status machine_find(struct context *cx, const struct batch *batch, cudaica_result **devices,
                         struct machine *machine);

#endif
