/* The steps of prepare_samples. */
#ifndef CUDAICA_CORE_PREPARE_STEPS_H
#define CUDAICA_CORE_PREPARE_STEPS_H

#include "core/channels.h"
#include "core/prepare/prepare.h"

/* ---- Which samples ---- */

/* Takes gaps in any order. Where two overlap, the one that begins first gives the reason. */
enum status gaps_add(struct context *cx, struct gaps *gaps, const struct gap *more, int64_t count);

/* How many of every `step`th sample of the recording lie outside the gaps. */
int64_t gaps_count_kept(const struct gaps *gaps, int64_t samples, int64_t step);

/* Gives `rows` the stretches, the decimation and the number of those samples. */
enum status gaps_cut_stretches(struct context *cx, const struct gaps *gaps,
                               const struct data *recording, int64_t step, struct data *rows);

enum status gaps_add_excluded(struct context *cx, struct gaps *gaps, const char *exclude,
                              const struct data *recording);
enum status gaps_add_marked(struct context *cx, struct gaps *gaps, const struct data *recording);

/* ---- Which channels ---- */

/* The recording with only the channels that the screening kept. It belongs to the context. */
enum status recording_keep_channels(struct context *cx, const struct screening *screening,
                                    const struct data **recording);

/* ---- Telling the user ---- */

const char *prepare_account(struct context *cx, const struct options *options,
                            const struct prepared_samples *prepared);

#endif
