/* `cudaica apply`: a stored decomposition, used on a recording. doc/cleaning.md describes it. */
#ifndef CUDAICA_APPLY_H
#define CUDAICA_APPLY_H

#include "formats/recording.h"

struct apply_request {
    const char *stem, *output;
    const char *remove; /* the list as it was typed; null for none */
    const char *result; /* the id that the results must have; null for any */
    bool force; /* allows poor results, those of another recording, and replacing any file */
    struct declaration declared; /* the report supplies what raw floats still lack */
    double sample_rate;          /* of raw floats; not above 0 if it was not given */
};

enum status apply_run(struct context *cx, const struct apply_request *request);

#endif
