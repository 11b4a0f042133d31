/* `cudaica clean`: a batch of sessions, each of whose results is then applied to its runs.
 * doc/cleaning.md describes what users see of it. */
#ifndef CUDAICA_CLEAN_H
#define CUDAICA_CLEAN_H

#include "batch/batch.h"

#define CLEAN_USUAL_REMOVAL "eye,muscle"

struct clean_request {
    const char *remove;       /* as `apply` takes it */
    const char *participants; /* labels of a BIDS study, between commas or blanks; null for all */
    bool as_brainvision, average_reference;
};

/* Turns the batch's sources, which are runs, lists of sessions or BIDS folders, into a job for each
 * session, with the cleaning as its sequel. */
enum status clean_plan(struct context *cx, const struct clean_request *request,
                       struct batch_request *batch, struct job *keys);

/* Once the batch is planned: describes the output folder as a BIDS derivative, if it is one. */
enum status clean_describe_derivative(struct context *cx, const struct batch *batch);

#endif
