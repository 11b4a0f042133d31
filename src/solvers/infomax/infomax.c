#include "solvers/infomax/infomax.h"

#include "solvers/picard/model.h"
#include "solvers/training.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define RESTART_FACTOR 0.9
#define LEAST_RESTART_RATE 1e-6
#define LARGE_CHANGE 1e9
#define LARGE_CHANGE_FACTOR 0.8

struct trainer {
    const struct training *training;
    struct context *cx;
    const struct options *options;
    const struct infomax_plan *plan;
    struct backend *backend;
    struct infomax_state *state;
    struct training_outcome *outcome;
    double rate;
    double *change, *reference; /* a pass's change in W, and R */
};

/* A pass moves the weights in proportion to rate x samples, so a short recording needs a higher
 * rate to get as far as EEGLAB's 1e-4 takes a usual one. The cap keeps well below the rates at
 * which real EEG blows up or gets trapped, which fall with the number of channels. */
double infomax_suitable_rate(int64_t channels, int64_t samples) {
    const double usual_rate = 1e-4, usual_samples = 150000;
    double cap = fmin(1e-3, 0.02 / (double)channels);
    double rate = fmin(cap, usual_rate * usual_samples / (double)samples);
    return fmax(1, round(rate / usual_rate)) / round(1 / usual_rate);
}

struct infomax_plan infomax_plan_for(const struct options *options, int64_t components,
                                     int64_t samples) {
    return (struct infomax_plan){
        .components = components,
        .samples = samples,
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
    int64_t sub_gaussian = plan->extended > 0 ? 1 : -plan->extended;
    memcpy(state->weights, start, (size_t)(n * n) * sizeof(double));
    memset(state->velocity, 0, (size_t)(n * n) * sizeof(double));
    for (int64_t i = 0; i < n; i++) {
        state->bias[i] = state->kurtosis[i] = 0;
        state->signs[i] = i < sub_gaussian ? -1 : 1;
    }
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

static enum status run_pass(struct trainer *trainer, struct pass_progress *progress) {
    struct infomax_state *state = trainer->state;
    int64_t n = trainer->plan->components;
    struct infomax_pass pass = {trainer->outcome->restarts, progress->pass, trainer->rate};
    memcpy(trainer->change, state->weights, (size_t)(n * n) * sizeof(double));
    TRY(trainer->backend->ops->infomax_pass(trainer->backend, &pass, state));
    for (int64_t k = 0; k < n * n; k++)
        trainer->change[k] = state->weights[k] - trainer->change[k];
    progress->rate = pass.rate;
    progress->change = dot(trainer->change, trainer->change, n * n);
    progress->sub_gaussian = training_count_sub_gaussian(state->signs, n);
    return STATUS_OK;
}

static void anneal(struct trainer *trainer, struct pass_progress *progress) {
    int64_t count = trainer->plan->components * trainer->plan->components;
    if (progress->pass > 2) {
        double norms = sqrt(progress->change * dot(trainer->reference, trainer->reference, count));
        double cosine = norms > 0 ? dot(trainer->change, trainer->reference, count) / norms : 1;
        progress->angle = acos(fmax(-1, fmin(1, cosine))) * 180 / M_PI;
    }
    bool turned = progress->angle > trainer->options->annealdeg;
    if (turned)
        trainer->rate *= trainer->options->annealstep;
    if (turned || progress->pass == 1)
        memcpy(trainer->reference, trainer->change, (size_t)count * sizeof(double));
    if (progress->change > LARGE_CHANGE)
        trainer->rate *= LARGE_CHANGE_FACTOR;
}

static enum status restart(struct trainer *trainer, const double *start) {
    struct training_outcome *outcome = trainer->outcome;
    trainer->rate *= RESTART_FACTOR;
    if (trainer->rate <= LEAST_RESTART_RATE)
        return FAIL(trainer->cx, STATUS_CONVERGENCE,
                    "the weights blew up at every learning rate down to %g (%" PRId64
                    " restarts); %s",
                    LEAST_RESTART_RATE, outcome->restarts,
                    trainer->options->sphering != SPHERING_ON
                        ? "without sphering the data's scale matters, so try 'sphering on'"
                        : "remove extreme samples, or lower blocksize or momentum");
    context_log(trainer->cx, "The weights blew up in pass %" PRId64 "; restarting with lrate %g",
                outcome->passes + 1, trainer->rate);
    outcome->restarts++;
    outcome->passes = 0;
    infomax_state_reset(trainer->plan, start, trainer->state);
    return STATUS_OK;
}

static enum status advance(struct trainer *trainer, const double *start) {
    struct pass_progress progress = {.pass = trainer->outcome->passes + 1};
    TRY(run_pass(trainer, &progress));
    if (trainer->state->blown_up || !isfinite(progress.change))
        return restart(trainer, start);
    anneal(trainer, &progress);
    return training_record(trainer->training, &progress);
}

static bool has_converged(const struct trainer *trainer) {
    const struct training_outcome *outcome = trainer->outcome;
    return outcome->passes > 2 &&
           outcome->history[outcome->passes - 1].change < trainer->options->stop;
}

static void warn_if_unfinished(const struct trainer *trainer) {
    const struct training_outcome *outcome = trainer->outcome;
    if (outcome->passes == 0)
        context_warn(trainer->cx, "maxsteps is 0, so the weights are untrained");
    else if (!outcome->converged)
        context_warn(trainer->cx,
                     "reached maxsteps %" PRId64 " before converging: the last change was %.3g, "
                     "and stop is %g; raise maxsteps, or use 'algorithm picard'",
                     outcome->passes, outcome->history[outcome->passes - 1].change,
                     trainer->options->stop);
}

/* The rate that just fails to blow up still throws the weights about, and traps sources. */
static void warn_of_restarts(const struct trainer *trainer) {
    const struct options *options = trainer->options;
    int64_t restarts = trainer->outcome->restarts;
    if (restarts == 0 || trainer->training->has_spoiling_samples)
        return;
    double reached = trainer->outcome->passes ? trainer->outcome->history[0].rate : trainer->rate;
    double suitable = infomax_suitable_rate(trainer->plan->components, trainer->plan->samples);
    const char *cure =
        options->sphering != SPHERING_ON && reached < suitable ? "use 'sphering on'"
        : reached > 2 * suitable
            ? context_format(trainer->cx, "use 'lrate %g'", suitable)
            : context_format(trainer->cx, "leave out any extreme samples, or use 'lrate %.1g'",
                             fmax(reached / 4, LEAST_RESTART_RATE));
    context_warn(trainer->cx,
                 "lrate %.3g was too high for these data: training restarted %" PRId64
                 " time%s, and so high a rate often leaves sources mixed; %s",
                 options->lrate, restarts, restarts == 1 ? "" : "s", cure ? cure : "lower it");
}

/* The test of convergence also passes when the steps have merely become small. The bias hardly
 * matters here, so Picard's model, which has none, can judge the weights. */
static enum status check_optimum(const struct trainer *trainer) {
    const struct options *options = trainer->options;
    struct picard_model model;
    struct picard_point point;
    TRY(trainer->backend->ops->plan_density(trainer->backend));
    picard_point_alloc(trainer->cx, trainer->plan->components, &point);
    TRY(picard_model_start(trainer->cx, trainer->backend, options->extended != 0,
                           trainer->state->signs, &model));
    point.weights = trainer->state->weights;
    TRY(picard_evaluate(&model, &point));
    trainer->outcome->far_from_optimum = picard_warn_if_far(
        &model, &point,
        options->sphering != SPHERING_ON
            ? "without sphering, stop and lrate depend on the data's units, so use 'sphering on'"
            : "lower stop, use 'lrate auto' with 'annealstep 0.98', or use 'algorithm picard'");
    return STATUS_OK;
}

enum status infomax_train(const struct training *training, const struct infomax_plan *plan,
                          struct infomax_state *state) {
    struct context *cx = training->cx;
    const struct options *options = training->options;
    struct training_outcome *outcome = training->outcome;
    const double *start = training->start;
    struct trainer trainer = {
        .training = training,
        .cx = cx,
        .options = options,
        .plan = plan,
        .backend = training->backend,
        .state = state,
        .outcome = outcome,
        .rate = options->lrate,
        .change = context_doubles(cx, plan->components * plan->components),
        .reference = context_doubles(cx, plan->components * plan->components),
    };
    TRY(infomax_state_alloc(cx, plan->components, state));
    infomax_state_reset(plan, start, state);
    *outcome = (struct training_outcome){0};

    size_t row = (size_t)plan->components * sizeof(double), matrix = (size_t)plan->components * row;
    const struct state_part parts[] = {
        {"weights", state->weights, matrix},
        {"velocity", state->velocity, matrix},
        {"reference", trainer.reference, matrix},
        {"bias", state->bias, row},
        {"kurtosis", state->kurtosis, row},
        {"signs", state->signs, row},
        {"rate", &trainer.rate, sizeof trainer.rate},
        {"blocks", &state->blocks, sizeof state->blocks},
        {"schedule", &state->schedule, sizeof state->schedule},
    };
    const struct solver_state whole = {parts, sizeof parts / sizeof *parts, outcome};
    TRY(training_resume(training, &whole));
    while (!has_converged(&trainer) && outcome->passes < options->maxsteps) {
        TRY(context_check_stop(cx));
        TRY(advance(&trainer, start));
        TRY(training_after_pass(training, &whole));
    }
    outcome->converged = has_converged(&trainer);
    outcome->blocks = state->blocks;
    outcome->sign_estimates = state->schedule.estimates;
    warn_of_restarts(&trainer);
    warn_if_unfinished(&trainer);
    return outcome->converged ? check_optimum(&trainer) : STATUS_OK;
}
