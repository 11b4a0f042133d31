/* The one search for what would spoil a decomposition: lost and loud stretches, bad channels, runs
 * that do not belong together, and drift. doc/trusting.md describes it for users, and
 * doc/dev/screening.md gives the rules and their limits. */
#ifndef CUDAICA_CORE_SCREEN_H
#define CUDAICA_CORE_SCREEN_H

#include "base/sample_range.h"
#include "core/channels.h"
#include "core/options.h"
#include "core/screen/sums.h"

struct gap {
    struct sample_range samples; /* in the recording */
    cudaica_reason reason;
};

struct bad_channel {
    int64_t channel; /* among all those that were screened */
    cudaica_channel_fault fault;
    bool is_left_out;
};

/* What the samples need before training, besides losing their faults. */
enum remedy { REMEDY_NONE, REMEDY_CENTRE_STRETCHES, REMEDY_FILTER };

/* Its arrays belong to the context. */
struct screening {
    struct gap *faults; /* to be left out, so none unless the option is `reject auto` */
    int64_t fault_count;
    struct bad_channel *bad;
    int64_t bad_count;
    int64_t *kept, kept_count; /* the channels to train on, rising */
    enum remedy remedy;
    /* Where samples that the user was warned of stay in: the kept channels without them. */
    const struct channel_statistics *unspoiled;
};

/* Looks at the stretches of `rows`, as they were recorded, through the summer alone. Tells the user
 * of all that the options do not cure. Needs BLAS. */
enum status screen_samples(struct context *cx, const struct options *options,
                           const struct data *rows, const struct summer *summer,
                           struct screening *screening);

/* One word, which users' programs read. */
const char *channel_fault_name(cudaica_channel_fault fault);

#endif
