/* What the tables and JSON files of BIDS add to a recording. Each function takes the recording's
 * path, and does nothing where its sidecar is absent. */
#ifndef CUDAICA_BIDS_SIDECARS_H
#define CUDAICA_BIDS_SIDECARS_H

#include "formats/recording.h"

#include <jansson.h>

/* Types and bad marks, from _channels.tsv. */
enum status bids_take_channels(struct context *cx, const char *recording, struct input *input);

/* From _events.tsv, in place of the file's own but for its boundaries and bad stretches. */
enum status bids_take_events(struct context *cx, const char *recording, struct input *input);
const char *bids_find_events(struct context *cx, const char *recording);

/* From _electrodes.tsv and _coordsystem.json. */
enum status bids_take_positions(struct context *cx, const char *recording, struct input *input);

/* The line frequency from _eeg.json, and the date from _scans.tsv. */
void bids_take_facts(struct context *cx, const char *recording, struct input *input);

/* All the JSON files with that suffix that apply, as one object which the caller releases. It is
 * empty if there are none, or the suffix is null. Their paths are added to `files`. */
json_t *bids_read_json(struct context *cx, const char *recording, const char *suffix,
                       struct paths *files);

#endif
