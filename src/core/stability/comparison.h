/* Two decompositions of one recording, side by side. */
#ifndef CUDAICA_CORE_STABILITY_COMPARISON_H
#define CUDAICA_CORE_STABILITY_COMPARISON_H

#include "core/channels.h"
#include "core/decomposition.h"

struct compared {
    const double *unmixing; /* components x channels */
    int64_t components;
    struct quality quality;
};

/* The caller sets each side's unmixing and components. */
struct comparison {
    struct compared sides[2];
    double *correlations; /* of each of the first's components with each of the second's */
    int64_t *partners;    /* of the first's components; -1 for none */
};

enum status comparison_make(struct context *cx, const struct data *data,
                            const struct channel_statistics *channels,
                            struct comparison *comparison);

#endif
