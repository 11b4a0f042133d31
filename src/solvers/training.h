/* What every solver is given, and the bookkeeping that they share. */
#ifndef CUDAICA_SOLVERS_TRAINING_H
#define CUDAICA_SOLVERS_TRAINING_H

#include "core/dataset.h"
#include "core/decomposition.h"

/* Names, order and layout are part of the format in doc/studies.md. */
struct state_part {
    const char *name;
    void *data;
    size_t bytes;
};

/* All that one pass hands to the next. Of the outcome, the restarts and the history count. */
struct solver_state {
    const struct state_part *parts;
    size_t count;
    struct training_outcome *outcome;
};

/* How a caller follows a training. Any may be null. */
struct hooks {
    void *user;
    enum status (*begin)(void *user, const struct decomposition *so_far);
    void (*pass)(void *user, const struct pass_progress *progress);
    /* Where there are several runs, this follows each, and no pass is shown. */
    void (*run)(void *user, int64_t ended, int64_t runs, const char *details);
    /* May overwrite the fresh state with one that `after_pass` was shown earlier. */
    enum status (*resume)(void *user, const struct solver_state *state);
    enum status (*after_pass)(void *user, const struct solver_state *state);
};

struct training {
    struct context *cx;
    const struct options *options;
    const struct hooks *hooks;
    struct trainer *trainer;
    const double *start; /* components x components */
    struct training_outcome *outcome;
    struct trained *trained;
};

/* Counts a pass, adds it to the history and shows it to the caller. */
enum status training_record(const struct training *training, const struct pass_progress *progress);

enum status training_resume(const struct training *training, const struct solver_state *state);
enum status training_after_pass(const struct training *training, const struct solver_state *state);

/* What the planned trainer will take on its device. Any solver may end with Picard's sums. */
enum status training_peak_device_bytes(const struct training *training, int64_t *bytes);

/* ln of the volume of the map from the channels to the training space, a term of likelihoods. */
enum status training_log_volume(const struct training *training, double *logarithm);

int64_t training_count_sub_gaussian(const double *signs, int64_t components);

/* "converged", "maxsteps" or "line search failed"; users' programs read these. */
const char *training_stop_reason(const struct training_outcome *outcome);

#endif
