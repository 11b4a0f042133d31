#include "solvers/training.h"

#include "solvers/picard/search.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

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

enum status training_peak_device_bytes(const struct training *training, int64_t *bytes) {
    struct trainer *trainer = training->trainer;
    *bytes = 0;
    if (!trainer->ops->device_bytes)
        return STATUS_OK;
    struct algebra *algebra;
    struct roughness roughness;
    TRY(picard_plan(training, &algebra, &roughness));
    *bytes = trainer->ops->device_bytes(trainer);
    return STATUS_OK;
}

/* By QR: a product with its own transpose would lose channels of a much smaller unit. */
enum status training_log_volume(const struct training *training, double *logarithm) {
    struct context *cx = training->cx;
    int64_t n = training->trainer->width, c = training->trainer->map.channels;
    double *factors = context_doubles(cx, n * (c + 2));
    if (!factors)
        return FAIL_MEMORY(cx);
    memcpy(factors, training->trainer->map.matrix, (size_t)(n * c) * sizeof *factors);
    (void)LAPACKE_dgeqr2_work(LAPACK_COL_MAJOR, (int)c, (int)n, factors, (int)c, factors + n * c,
                              factors + n * (c + 1));
    *logarithm = 0;
    for (int64_t i = 0; i < n; i++)
        *logarithm += log(fabs(factors[i * c + i]));
    return STATUS_OK;
}

int64_t training_count_sub_gaussian(const double *signs, int64_t components) {
    int64_t count = 0;
    for (int64_t i = 0; i < components; i++)
        count += signs[i] < 0;
    return count;
}

const char *training_stop_reason(const struct training_outcome *outcome) {
    return training_has_converged(outcome) ? "converged"
           : outcome->stalled              ? "line search failed"
                                           : "maxsteps";
}
