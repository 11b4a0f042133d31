/* How one run differs from the next: its start, its samples and its seed. Each is a pure function
 * of the job's seed and the run's identity. */
#ifndef CUDAICA_CORE_STABILITY_VARIATION_H
#define CUDAICA_CORE_STABILITY_VARIATION_H

#include "core/data.h"

struct run_identity {
    uint64_t seed;
    bool is_bootstrap; /* or else a start */
    int64_t number;    /* among those of its kind, from 1 */
};

/* The samples, cut into epochs or blocks. */
struct pieces {
    int64_t count;
    int64_t *starts; /* count + 1, of which the last is the number of samples */
    bool are_epochs;
};

/* Blocks of about `length` samples of the recording or, for 0, its epochs or a few seconds. */
enum status variation_cut(struct context *cx, const struct data *data, int64_t length,
                          struct pieces *pieces);

/* Draws pieces with replacement until they hold as many samples as all did, and lists those. */
void variation_draw(struct run_identity run, struct pieces pieces, int64_t *drawn);

/* An orthogonal matrix, of which all are equally likely. */
void variation_rotation(struct run_identity run, int64_t size, double *rotation);

/* For a solver that shuffles the samples. */
int64_t variation_seed(struct run_identity run);

#endif
