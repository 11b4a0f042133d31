/* A row of the table of solvers. Nothing outside a solver's folder asks which one is running. */
#ifndef CUDAICA_SOLVERS_SOLVER_H
#define CUDAICA_SOLVERS_SOLVER_H

#include "solvers/training.h"

/* The figure that must fall below a limit for training to stop. */
struct watched_figure {
    const char *name, *title; /* "change", and "squared change in the weights" */
    const char *heading;      /* over its plot */
    size_t offset;            /* of a double in struct pass_progress */
    const char *limit;        /* the name of an option */
};

/* Adds named items to a caller's result. An array comes zeroed, or is null for lack of memory. */
struct publisher {
    void *user;
    void (*number)(void *user, const char *name, double value);
    double *(*array)(void *user, const char *name, int64_t rows, int64_t columns);
};

struct solver {
    const char *name, *title; /* as `algorithm` takes it, and as a sentence says it */
    /* The options that it heeds, of those that some solver does not. Ends with null. */
    const char *const *options;
    struct watched_figure watched;

    /* These replace the values that stand for "choose for me": first those that need no data, and
     * then the rest. Either may be null. */
    void (*complete)(struct options *options);
    enum status (*fit_to_shape)(struct context *cx, struct options *options, int64_t channels,
                                int64_t samples);
    struct workload (*workload)(const struct options *options);

    /* `plan` readies the back end, which chooses its engine. `train` fills in the outcome and
     * what was trained. */
    enum status (*plan)(const struct training *training);
    enum status (*train)(const struct training *training);

    /* Of what was trained, in nats per sample and component. It ranks starts. */
    enum status (*log_likelihood)(const struct training *training, double *value);
    bool is_logistic_first; /* what `logisticfirst auto` stands for */

    /* Gives the results that only this solver has. May be null. */
    void (*publish)(const struct decomposition *result, const struct publisher *to);

    /* For the log. `describe_work` may be null. */
    void (*describe_pass)(const struct options *options, const struct pass_progress *progress,
                          char *text, size_t size);
    const char *(*describe_work)(struct context *cx, const struct training_outcome *outcome);

    /* For a methods section: the method with its references, and the settings to name. */
    const char *(*cite)(struct context *cx, const struct options *options);
    const char *(*describe_settings)(struct context *cx, const struct options *options);
};

/* Null past the last. The option `algorithm` is an index, and `auto` is the one past the last. */
const struct solver *solver_at(int64_t index);
int64_t solver_index(const struct solver *solver);

static inline const struct solver *solver_of(const struct options *options) {
    return solver_at(options->algorithm);
}

bool solver_heeds(const struct solver *solver, const char *option);

static inline double solver_watched(const struct solver *solver,
                                    const struct pass_progress *progress) {
    return *(const double *)((const char *)progress + solver->watched.offset);
}

#endif
