#include "solvers/training.h"

_Static_assert(sizeof(struct pass_progress) == 48,
               "checkpoints hold this as it is, so a change needs a new version of the format");

enum status training_record(const struct training *training, const struct pass_progress *progress) {
    struct context *cx = training->cx;
    struct training_outcome *outcome = training->outcome;
    if (outcome->passes >= outcome->history_room) {
        outcome->history_room = 2 * outcome->passes + 512;
        struct pass_progress *longer = context_alloc(cx, outcome->history_room, sizeof *longer);
        if (!longer)
            return FAIL_MEMORY(cx);
        for (int64_t pass = 0; pass < outcome->passes; pass++)
            longer[pass] = outcome->history[pass];
        outcome->history = longer;
    }
    outcome->history[outcome->passes++] = *progress;
    if (training->hooks->pass)
        training->hooks->pass(training->hooks->user, progress);
    return STATUS_OK;
}

enum status training_resume(const struct training *training, const struct solver_state *state) {
    const struct hooks *hooks = training->hooks;
    return hooks->resume ? hooks->resume(hooks->user, state) : STATUS_OK;
}

enum status training_after_pass(const struct training *training, const struct solver_state *state) {
    const struct hooks *hooks = training->hooks;
    return hooks->after_pass ? hooks->after_pass(hooks->user, state) : STATUS_OK;
}

int64_t training_count_sub_gaussian(const double *signs, int64_t components) {
    int64_t count = 0;
    for (int64_t i = 0; i < components; i++)
        count += signs[i] < 0;
    return count;
}

const char *training_stop_reason(const struct training_outcome *outcome) {
    return outcome->converged ? "converged" : outcome->stalled ? "line search failed" : "maxsteps";
}
