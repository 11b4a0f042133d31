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

/* ---- Their values ---- */

/* Some of a recording's samples, one to a row and in their own type. */
struct copy {
    struct data data;
    void *values; /* the data's, and these two may be written */
    int64_t *origins;
};

enum status copy_open(struct context *cx, const struct data *recording, int64_t room,
                      struct copy *copy);

/* Takes every `step`th sample of the recording that lies outside the gaps. */
void copy_fill(struct context *cx, struct copy *copy, const struct gaps *gaps, int64_t step);
enum status copy_find_means(struct context *cx, const struct copy *copy, int64_t first, int64_t end,
                            double *means);

/* Centres each run or, if `each_stretch`, each unbroken stretch by itself. */
enum status copy_centre(struct context *cx, struct copy *copy, bool each_stretch);

/* Filters each unbroken stretch by itself. The copy's step must be 1. */
enum status copy_filter(struct context *cx, struct copy *copy, double cutoff);
void copy_decimate(struct copy *copy, int64_t step);

/* ---- Telling the user ---- */

const char *prepare_account(struct context *cx, const struct options *options,
                            const struct prepared_samples *prepared);

#endif
