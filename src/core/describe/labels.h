/* ICLabel: the probability that each component is brain, muscle, eye and so on. */
#ifndef CUDAICA_DESCRIBE_LABELS_H
#define CUDAICA_DESCRIBE_LABELS_H

#include "core/dataset.h"
#include "core/describe/label_features.h"

/* A row for each component. */
struct label_inputs {
    int64_t count;
    float *images, *spectra, *autocorrelations;
};

/* Fills in count x LABEL_COUNT probabilities, on the trainer's device. */
enum status labels_classify(struct trainer *trainer, const struct label_model *model,
                            const struct label_inputs *inputs, double *probabilities);

struct labelling {
    const char *refusal; /* why there are no labels; if set, the rest is unused */
    bool lacks_model;    /* and nothing else */
    struct label_model model;
    struct feature_plan features;
    struct label_inputs inputs;
    double *microvolts;    /* in one standard deviation of each component */
    double *probabilities; /* components x LABEL_COUNT */
};

/* Does all that needs no samples, given the standard deviations of the activations. */
enum status labels_plan(struct context *cx, const struct scalp *scalp, const double *deviations,
                        const struct timeline *timeline, struct labelling *labelling);

/* Takes a row for each component, as feature_spectrum and feature_autocorrelation do. */
enum status labels_finish(struct trainer *trainer, const double *log_medians,
                          const double *lag_sums, struct labelling *labelling);

/* EEGLAB's rule: eye or muscle, above 0.9. */
bool labels_suggest_removal(const double probabilities[LABEL_COUNT]);

#endif
