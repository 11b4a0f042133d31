/* The one table of defaults, for every way of giving a job. */
#ifndef CUDAICA_JOB_DEFAULTS_H
#define CUDAICA_JOB_DEFAULTS_H

#include "job/keys.h"

/* Null if the key has none. */
const char *key_default(const struct key *key, enum dialect dialect, enum release release);

/* What replaces it for an amplifier's file or for a set; null if nothing does. */
const char *key_default_for_recording(const struct key *key, bool from_amplifier,
                                      enum release release);

/* What replaces either in `cudaica clean`; null if nothing does. */
const char *key_default_for_cleaning(const struct key *key);

/* To each key that is not given. `algorithm auto` becomes a solver. */
enum status job_give_defaults(struct context *cx, struct job *job);

/* Gives a complete job the defaults of its input's format. */
enum status job_suit_format(struct context *cx, struct job *job, const struct input *input);

/* Makes a complete job the one that an earlier release made of the same keys. */
enum status job_follow_release(struct context *cx, struct job *job, enum release release);

#endif
