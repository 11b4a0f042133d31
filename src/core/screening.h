/* Finds the samples that would spoil a decomposition, and tells the user. It changes no result. */
#ifndef CUDAICA_SCREENING_H
#define CUDAICA_SCREENING_H

#include "core/rank.h"

/* What is known of one sample. */
enum mark {
    MARK_UNIFORM = 1,    /* every channel has the same value */
    MARK_HELD = 2,       /* every channel keeps its value */
    MARK_CLIPPED = 4,    /* a channel stays at its limit */
    MARK_STUCK = 8,      /* some channels keep their value, or share a limit */
    MARK_SUSPECT = 16,   /* loud, and being weighed */
    MARK_DOMINANT = 32,  /* loud enough to do harm */
    MARK_SET_ASIDE = 64, /* warned of, and so no part of `rest` */
};

enum {
    STUCK_SAMPLES = 16,       /* one channel may repeat a value less often than this by chance */
    NOTED_STUCK_SAMPLES = 64, /* and a coarsely digitised one, less often than this */
};

struct screening {
    struct context *cx;
    const struct data *data;
    uint8_t *marks; /* one per sample */
    double *chunk;  /* room for a few samples */
    /* Of the samples that have not been set aside. */
    int64_t rest_samples;
    struct channel_statistics rest;
    struct rank rest_rank;
};

/* Takes the statistics and the rank of all samples. */
enum status screen_samples(struct context *cx, const struct data *data,
                           const struct channel_statistics *channels, const struct rank *rank,
                           struct screening *screening);

/* The steps of screen_samples, in order. */
enum status screening_begin(struct context *cx, const struct data *data,
                            const struct channel_statistics *channels, const struct rank *rank,
                            struct screening *screening);
enum status screen_lost_samples(struct screening *screening);
enum status screen_loud_samples(struct screening *screening);

/* For `reject auto`: these mark, and say nothing. The first needs only the extremes, and the list
 * of channels that vary. The second gives MARK_DOMINANT to bursts, even those that do little harm.
 */
enum status mark_lost_and_clipped(const struct screening *screening);
enum status mark_all_bursts(struct screening *screening);

/* Row k, rank x channels, gives the rest's principal component k at unit variance. */
double *screening_whitener(const struct screening *screening);

/* Whether the marked samples multiply the variance that the others have by more than `factor`, in
 * this many directions. The factor is raised if few others remain. */
enum status screening_inflates(const struct screening *screening, enum mark mark, double factor,
                               int64_t directions, bool *inflates);

/* Takes the marked samples out of the rest. */
enum status screening_set_aside(struct screening *screening, enum mark mark);

#endif
