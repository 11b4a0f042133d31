/* `cudaica apply`: a stored decomposition, used on a recording. doc/cleaning.md describes it. */
#ifndef CUDAICA_APPLY_H
#define CUDAICA_APPLY_H

#include "formats/recording.h"

struct apply_request {
    const char *stem, *output;
    const char *remove;          /* the list as it was typed; null for none */
    bool force;                  /* the results may be those of another recording */
    struct declaration declared; /* the report supplies what raw floats still lack */
    double sample_rate;          /* of raw floats; not above 0 if it was not given */
};

enum status apply_run(struct context *cx, const struct apply_request *request);

#endif
