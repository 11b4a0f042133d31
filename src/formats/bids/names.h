/* The names of BIDS: sub-01_task-rest_eeg.edf has two entities and the suffix eeg. */
#ifndef CUDAICA_BIDS_NAMES_H
#define CUDAICA_BIDS_NAMES_H

#include "formats/paths.h"

/* "eeg", "ieeg" or "meg" if the whole name of the file follows BIDS; else null. */
const char *bids_suffix(const char *recording);

/* The value of an entity in the file's name, such as "01" for "sub"; null if it has none. */
const char *bids_entity(struct context *cx, const char *path, const char *key);

/* The recording's own sidecar, which need not exist. An `ending` is such as "events.tsv". Outside
 * BIDS, that of s01.edf is s01_events.tsv. */
const char *bids_sidecar_path(struct context *cx, const char *recording, const char *ending);

/* The sidecars that apply to a recording, beside it or inherited: the nearest first. */
struct paths bids_find_all(struct context *cx, const char *recording, const char *ending);

/* The nearest of them, or null. */
const char *bids_find(struct context *cx, const char *recording, const char *ending);

#endif
