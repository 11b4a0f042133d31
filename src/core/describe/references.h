/* The EOG and ECG channels, with which the components are compared. */
#ifndef CUDAICA_DESCRIBE_REFERENCES_H
#define CUDAICA_DESCRIBE_REFERENCES_H

#include "core/describe/timeline.h"

enum organ { ORGAN_NONE, ORGAN_EYE, ORGAN_HEART };

struct references {
    const struct data *data; /* null for none */
    int count;
    enum organ organ[MOST_REFERENCES];
    float *signals; /* count x rows, with a mean of 0 and a variance of 1; NaN if flat */
};

/* Takes the timeline's rows of the data, which may be null, and prepares them as the training did:
 * each stretch is filtered at that cutoff or, if it is 0, each run is centred. */
enum status references_prepare(struct context *cx, const struct data *data,
                               const struct timeline *timeline, double highpass,
                               struct references *references);

/* Whether a channel that was decomposed is an EOG or ECG channel. */
bool references_include(const struct references *references, const struct data *data,
                        int64_t channel);

#endif
