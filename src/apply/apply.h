/* `cudaica apply`: a stored decomposition, used on recordings. doc/cleaning.md describes it. */
#ifndef CUDAICA_APPLY_H
#define CUDAICA_APPLY_H

#include "apply/repair.h"
#include "results/results.h"

struct apply_request {
    const char *stem;
    const struct results *loaded; /* from that stem, with their maps; or null */
    const char *output;           /* a file; or a folder, in which each recording keeps its name */
    const char *format; /* in a folder: "set", "brainvision" or "fdt"; null for the usual one */
    const char *remove; /* the list as it was typed; null for none */
    const char *result; /* the id that the results must have; null for any */
    bool force; /* allows poor results, those of another recording, and replacing any file */
    /* Each of its runs is cleaned by itself; without a path, those of the results. The report
     * supplies what raw floats still lack. */
    struct declaration declared;
    double sample_rate; /* of raw floats; not above 0 if it was not given */
    struct repair_request repair;
};

/* Checks every recording before it writes any. */
enum status apply_run(struct context *cx, const struct apply_request *request);

#endif
