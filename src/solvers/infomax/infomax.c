#include "solvers/infomax/infomax.h"

#include "solvers/finish.h"
#include "solvers/picard/first_stage.h"
#include "solvers/picard/model.h"
#include "solvers/tanh_model.h"
#include "solvers/training.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define RESTART_FACTOR 0.9
#define LEAST_RESTART_RATE 1e-6
#define LARGE_CHANGE 1e9
#define LARGE_CHANGE_FACTOR 0.8

_Static_assert(sizeof(struct sign_schedule) == 32,
               "checkpoints hold this as it is, so a change needs a new version of the format");

struct descent {
    const struct training *training;
    struct context *cx;
    const struct options *options;
    const struct infomax_plan *plan;
    struct trainer *trainer;
    struct infomax_state *state;
    struct training_outcome *outcome;
    double rate;
    double *change, *reference; /* a pass's change in W, and R */
    const double *start;
    bool start_is_final;
};

struct infomax_plan infomax_plan_for(const struct training *training) {
    const struct options *options = training->options;
    return (struct infomax_plan){
        .components = training->trainer->width,
        .samples = training->trainer->samples,
        .block = options->blocksize,
        .extended = options->extended,
        .learns_bias = options->bias != 0,
        .momentum = options->momentum,
        .seed = (uint64_t)options->seed,
    };
}

enum status infomax_state_alloc(struct context *cx, int64_t components,
                                struct infomax_state *state) {
    *state = (struct infomax_state){
        .weights = context_doubles(cx, components * components),
        .velocity = context_doubles(cx, components * components),
        .bias = context_doubles(cx, components),
        .kurtosis = context_doubles(cx, components),
        .signs = context_doubles(cx, components),
    };
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

void infomax_state_reset(const struct infomax_plan *plan, const double *start,
                         struct infomax_state *state) {
    int64_t n = plan->components, interval = plan->extended > 0 ? plan->extended : 0;
    memcpy(state->weights, start, (size_t)(n * n) * sizeof(double));
    memset(state->velocity, 0, (size_t)(n * n) * sizeof(double));
    for (int64_t i = 0; i < n; i++)
        state->bias[i] = state->kurtosis[i] = 0;
    tanh_model_first_signs(plan->extended, n, state->signs);
    state->blocks = 0;
    state->schedule = (struct sign_schedule){.interval = interval, .due = interval, .stable = -1};
    state->blown_up = false;
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

static enum status run_pass(struct descent *descent, struct pass_progress *progress) {
    struct infomax_state *state = descent->state;
    int64_t n = descent->plan->components;
    struct infomax_pass pass = {descent->outcome->restarts, progress->pass, descent->rate};
    memcpy(descent->change, state->weights, (size_t)(n * n) * sizeof(double));
    TRY(descent->trainer->ops->infomax_pass(descent->trainer, &pass, state));
    for (int64_t k = 0; k < n * n; k++)
        descent->change[k] = state->weights[k] - descent->change[k];
    progress->rate = pass.rate;
    progress->change = dot(descent->change, descent->change, n * n);
    progress->sub_gaussian = training_count_sub_gaussian(state->signs, n);
    return STATUS_OK;
}

static void anneal(struct descent *descent, struct pass_progress *progress) {
    int64_t count = descent->plan->components * descent->plan->components;
    if (progress->pass > 2) {
        double norms = sqrt(progress->change * dot(descent->reference, descent->reference, count));
        double cosine = norms > 0 ? dot(descent->change, descent->reference, count) / norms : 1;
        progress->angle = acos(fmax(-1, fmin(1, cosine))) * 180 / M_PI;
    }
    bool turned = progress->angle > descent->options->annealdeg;
    if (turned)
        descent->rate *= descent->options->annealstep;
    if (turned || progress->pass == 1)
        memcpy(descent->reference, descent->change, (size_t)count * sizeof(double));
    if (progress->change > LARGE_CHANGE)
        descent->rate *= LARGE_CHANGE_FACTOR;
}

bool infomax_restarts_logistic(const struct options *options) {
    return options->rate_may_fall && options->may_begin_logistic &&
           options->sphering == SPHERING_ON;
}

/* The result can no longer be the older programs', so it may as well avoid their poor optima. */
static enum status find_safer_start(struct descent *descent) {
    if (descent->start_is_final || !infomax_restarts_logistic(descent->options))
        return STATUS_OK;
    struct options options = *descent->options;
    struct training training = *descent->training;
    options.logisticfirst = true;
    training.options = &options;
    descent->start_is_final = true;
    return first_stage_run(&training, &descent->start);
}

static enum status restart(struct descent *descent) {
    struct training_outcome *outcome = descent->outcome;
    descent->rate *= RESTART_FACTOR;
    /* The rate that just fails to blow up still throws the weights about, and traps sources. */
    if (descent->options->rate_may_fall)
        descent->rate = fmin(descent->rate, infomax_suitable_rate(descent->trainer->map.channels,
                                                                  descent->plan->samples));
    if (descent->rate <= LEAST_RESTART_RATE)
        return FAIL(descent->cx, STATUS_CONVERGENCE,
                    "the weights blew up at every learning rate down to %g (%" PRId64
                    " restarts); %s",
                    LEAST_RESTART_RATE, outcome->restarts,
                    descent->options->sphering != SPHERING_ON
                        ? "without sphering the data's scale matters, so try 'sphering on'"
                        : "remove extreme samples, or lower blocksize or momentum");
    context_log(descent->cx, "The weights blew up in pass %" PRId64 "; restarting with lrate %g",
                outcome->passes + 1, descent->rate);
    outcome->restarts++;
    outcome->passes = 0;
    TRY(find_safer_start(descent));
    infomax_state_reset(descent->plan, descent->start, descent->state);
    return STATUS_OK;
}

static enum status advance(struct descent *descent) {
    struct pass_progress progress = {.pass = descent->outcome->passes + 1};
    TRY(run_pass(descent, &progress));
    if (descent->state->blown_up || !isfinite(progress.change))
        return restart(descent);
    anneal(descent, &progress);
    return training_record(descent->training, &progress);
}

static bool has_converged(const struct descent *descent) {
    const struct training_outcome *outcome = descent->outcome;
    return outcome->passes > 2 &&
           outcome->history[outcome->passes - 1].change < descent->options->stop;
}

static void warn_if_unfinished(const struct descent *descent) {
    const struct training_outcome *outcome = descent->outcome;
    if (outcome->passes == 0)
        context_warn(descent->cx, "maxsteps is 0, so the weights are untrained");
    else if (!training_has_converged(outcome))
        context_warn(descent->cx,
                     "reached maxsteps %" PRId64 " before converging: the last change was %.3g, "
                     "and stop is %g; raise maxsteps, or use 'algorithm picard'",
                     outcome->passes, outcome->history[outcome->passes - 1].change,
                     descent->options->stop);
}

/* Finishing is no cure here: it stays in the poor optimum that such a rate has found. */
static void warn_of_restarts(const struct descent *descent) {
    const struct options *options = descent->options;
    int64_t restarts = descent->outcome->restarts;
    if (restarts == 0 || options->rate_may_fall)
        return;
    context_warn(descent->cx,
                 "lrate %.3g was too high for these data: training restarted %" PRId64
                 " time%s, and so high a rate often leaves sources mixed; use %s",
                 options->lrate, restarts, restarts == 1 ? "" : "s",
                 options->sphering != SPHERING_ON ? "'sphering on'" : "'lrate auto'");
}

/* For weights that Picard has not confirmed. The test of convergence also passes when the steps
 * have merely become small. The bias hardly matters here, so Picard's model, which has none, can
 * judge them. */
static enum status check_optimum(const struct descent *descent) {
    const struct trained *trained = descent->training->trained;
    struct picard_model model;
    struct picard_point point;
    TRY(picard_evaluate_once(descent->trainer, trained->model.extended, trained->signs,
                             trained->weights, &model, &point));
    descent->outcome->far_from_optimum = picard_warn_if_far(
        &model, &point, descent->options->finish ? "use 'algorithm picard'" : "use 'finish on'");
    return STATUS_OK;
}

enum status infomax_train(const struct training *training) {
    const struct infomax_plan plan = infomax_plan_for(training);
    struct infomax_state state;
    struct context *cx = training->cx;
    const struct options *options = training->options;
    struct training_outcome *outcome = training->outcome;
    const double *start;
    TRY(first_stage_run(training, &start));
    struct descent descent = {
        .training = training,
        .cx = cx,
        .options = options,
        .plan = &plan,
        .trainer = training->trainer,
        .state = &state,
        .outcome = outcome,
        .rate = options->lrate,
        .start = start,
        .start_is_final = options->logisticfirst,
        .change = context_doubles(cx, plan.components * plan.components),
        .reference = context_doubles(cx, plan.components * plan.components),
    };
    TRY(infomax_state_alloc(cx, plan.components, &state));
    infomax_state_reset(&plan, start, &state);
    *outcome = (struct training_outcome){0};

    size_t row = (size_t)plan.components * sizeof(double), matrix = (size_t)plan.components * row;
    const struct state_part parts[] = {
        {"weights", state.weights, matrix},
        {"velocity", state.velocity, matrix},
        {"reference", descent.reference, matrix},
        {"bias", state.bias, row},
        {"kurtosis", state.kurtosis, row},
        {"signs", state.signs, row},
        {"rate", &descent.rate, sizeof descent.rate},
        {"blocks", &state.blocks, sizeof state.blocks},
        {"schedule", &state.schedule, sizeof state.schedule},
    };
    const struct solver_state whole = {parts, sizeof parts / sizeof *parts, outcome};
    TRY(training_resume(training, &whole));
    while (!has_converged(&descent) && outcome->passes < options->maxsteps) {
        TRY(context_check_stop(cx));
        TRY(advance(&descent));
        TRY(training_after_pass(training, &whole));
    }
    outcome->converged = has_converged(&descent);
    outcome->blocks = state.blocks;
    outcome->sign_estimates = state.schedule.estimates;
    *training->trained =
        (struct trained){state.weights, state.bias, state.signs, tanh_model_describe(options)};
    training->trained->model.has_bias = plan.learns_bias;
    training->trained->model.sign_samples =
        plan.extended > 0 ? pool_slice_samples(plan.samples) : 0;
    if (options->finish)
        TRY(finish_with_picard(training));
    warn_of_restarts(&descent);
    warn_if_unfinished(&descent);
    return outcome->converged && !outcome->finish.converged ? check_optimum(&descent) : STATUS_OK;
}
