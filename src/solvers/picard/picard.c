#include "solvers/picard/picard.h"

#include "solvers/picard/first_stage.h"
#include "solvers/picard/hidden_sources.h"
#include "solvers/picard/search.h"
#include "solvers/tanh_model.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void warn_if_unfinished(const struct training *training, double gradient) {
    const struct training_outcome *outcome = training->outcome;
    if (outcome->stalled)
        context_warn(training->cx,
                     "the line search failed after %" PRId64
                     " iterations: no step lowers the loss, "
                     "though the gradient is %.3g and tolerance is %g; raise tolerance if it is "
                     "that near, and otherwise remove bad channels and stretches of noise",
                     outcome->passes, gradient, training->options->tolerance);
    else if (!outcome->converged)
        context_warn(training->cx,
                     "reached maxsteps %" PRId64 " before converging: the gradient is %.3g, and "
                     "tolerance is %g; raise maxsteps",
                     outcome->passes, gradient, training->options->tolerance);
}

/* For a search that was started with `extended` above 0. */
static void choose_rule(struct picard_search *search, bool is_logistic) {
    search->model.extended = search->chooses_signs = !is_logistic;
}

/* Follows each pass of the first stage, which may take up to half of all. */
static enum status end_stage_if_due(const struct options *options, struct picard_search *search,
                                    double *weights, struct pass_progress *progress) {
    progress->sub_gaussian = 0;
    if (progress->rate > 0 && progress->pass < options->maxsteps / 2 &&
        progress->gradient >= fmax(FIRST_STAGE_GRADIENT, options->tolerance))
        return STATUS_OK;
    TRY(hidden_sources_uncover(search->model.trainer, weights));
    choose_rule(search, false);
    picard_start_afresh(search);
    TRY(picard_place(search, weights));
    progress->gradient = search->largest;
    progress->sub_gaussian = training_count_sub_gaussian(search->model.signs, search->model.n);
    return STATUS_OK;
}

static enum status descend(const struct training *training, struct picard_search *search) {
    struct context *cx = training->cx;
    const struct options *options = training->options;
    struct training_outcome *outcome = training->outcome;
    struct trained *trained = training->trained;
    int64_t n = training->trainer->width;
    size_t matrix_bytes = (size_t)(n * n) * sizeof(double);
    memcpy(trained->weights, training->start, matrix_bytes);
    tanh_model_first_signs(options->extended, n, trained->signs);
    *outcome = (struct training_outcome){0};

    bool has_stages = first_stage_applies(options) && options->maxsteps > 1;
    int64_t is_logistic = has_stages;
    const struct state_part parts[] = {
        {"weights", trained->weights, matrix_bytes},
        {"signs", trained->signs, (size_t)n * sizeof(double)},
        lbfgs_state(&search->lbfgs),
        {"logistic", &is_logistic, sizeof is_logistic},
    };
    const struct solver_state whole = {parts, sizeof parts / sizeof *parts - !has_stages, outcome};
    TRY(training_resume(training, &whole));
    lbfgs_take_up(&search->lbfgs);
    if (is_logistic)
        choose_rule(search, true);
    TRY(picard_place(search, trained->weights));
    while ((is_logistic || !(search->largest < options->tolerance)) &&
           outcome->passes < options->maxsteps) {
        struct pass_progress progress = {.pass = outcome->passes + 1};
        TRY(context_check_stop(cx));
        TRY(picard_iterate(search, &progress));
        outcome->stalled = progress.rate == 0 && !is_logistic;
        if (outcome->stalled)
            break;
        memcpy(trained->weights, search->weights, matrix_bytes);
        if (is_logistic)
            TRY(end_stage_if_due(options, search, trained->weights, &progress));
        is_logistic = is_logistic && !search->model.extended;
        if (progress.rate == 0)
            continue;
        TRY(training_record(training, &progress));
        TRY(training_after_pass(training, &whole));
    }
    TRY(picard_make_exact(search));
    outcome->converged = search->largest < options->tolerance;
    outcome->far_from_optimum =
        outcome->converged && picard_warn_if_far(&search->model, &search->here, "lower tolerance");
    warn_if_unfinished(training, search->largest);
    return search->model.algebra->status;
}

enum status picard_train(const struct training *training) {
    struct context *cx = training->cx;
    const struct options *options = training->options;
    int64_t n = training->trainer->width;
    struct picard_search search;
    *training->trained = (struct trained){context_doubles(cx, n * n), context_doubles(cx, n),
                                          context_doubles(cx, n), tanh_model_describe(options)};
    TRY(picard_start(training, options->extended, training->trained->signs, &search));
    search.tolerance = options->tolerance;
    picard_call_helpers(&search);
    enum status status = descend(training, &search);
    picard_dismiss_helpers(&search);
    return status;
}
