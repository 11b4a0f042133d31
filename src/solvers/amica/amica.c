/* The stages of a training. Free densities can flatten the way between two nearly Gaussian sources,
 * or cling to a constant stretch, so they are let loose in stages. */
#include "solvers/amica/amica.h"

#include "solvers/amica/summary.h"
#include "solvers/hessian.h"
#include "solvers/picard/first_stage.h"
#include "solvers/picard/search.h"
#include "solvers/tanh_model.h"

#include <inttypes.h>
#include <string.h>

enum stage {
    FIXED_DENSITIES,  /* the extended model, by Picard */
    SMOOTH_DENSITIES, /* mixtures with rounded tips; samples are rejected here */
    SHARP_DENSITIES,  /* AMICA's own model */
    CONVERGED,
    STALLED,
};

#define FIXED_GRADIENT 1e-4 /* ends the first stage */
#define SMOOTHING 0.1
#define SMOOTH_GAIN 1e-4 /* over SHORT_WINDOW passes, ends the second stage */
#define LEAST_ENTRY 1e-6 /* of a step; the tables resolve no less */
enum { WINDOW = 10, SHORT_WINDOW = 3, MOST_SMOOTH_PASSES = 60 };

/* Checkpoints hold this as it is. */
struct schedule {
    int64_t stage, rounds;     /* of rejection, done */
    int64_t passes;            /* since the stage or the last round began */
    double losses[WINDOW + 1]; /* newest first */
};

struct search {
    const struct training *training;
    struct picard_search picard;
    struct lbfgs lbfgs; /* for the later stages: on the host, with the memory of Picard's */
    struct amica_model model;
    struct amica_point here, trial;
    struct rejection rejection;
    struct schedule schedule;
    double log_volume;                /* of the map from channels to the training space */
    double *likelihoods;              /* for each sample */
    struct source_density *densities; /* those of `here`, for checkpoints */
};

static size_t matrix_bytes(const struct search *search) {
    return (size_t)(search->model.n * search->model.n) * sizeof(double);
}

static size_t density_bytes(const struct search *search) {
    return (size_t)search->model.n * sizeof *search->densities;
}

/* In AMICA's units: nats per sample and component. */
static double log_likelihood(const struct search *search, double loss) {
    return (search->log_volume - loss) / (double)search->model.n;
}

static double gain_over(const struct search *search, int64_t passes) {
    const struct schedule *schedule = &search->schedule;
    return (schedule->losses[passes < schedule->passes ? passes : schedule->passes] -
            schedule->losses[0]) /
           (double)search->model.n;
}

static void count_pass(struct schedule *schedule, double loss) {
    memmove(schedule->losses + 1, schedule->losses, WINDOW * sizeof *schedule->losses);
    schedule->losses[0] = loss;
    schedule->passes++;
}

static enum status refit_here(struct search *search, enum stage stage, enum density_update update) {
    search->schedule.stage = stage;
    search->model.smoothing = stage == SMOOTH_DENSITIES ? SMOOTHING : 0;
    amica_find_losses(&search->model, &search->here, update);
    search->schedule.losses[0] = search->here.loss;
    return amica_find_gradient(&search->model, &search->here);
}

/* For new weights, or new samples. */
static enum status begin_smooth_stage(struct search *search) {
    search->schedule.passes = 0;
    lbfgs_forget(&search->lbfgs);
    amica_scale_rows(&search->model, search->here.weights);
    TRY(amica_count(&search->model, &search->here));
    return refit_here(search, SMOOTH_DENSITIES, START_DENSITIES);
}

static enum status begin_sharp_stage(struct search *search) {
    search->schedule.passes = 0;
    return refit_here(search, SHARP_DENSITIES, SEARCH_DENSITIES);
}

static enum status reject(struct search *search) {
    const struct options *options = search->training->options;
    int64_t before = search->model.samples;
    TRY(amica_sample_likelihoods(&search->model, &search->here, search->likelihoods));
    TRY(rejection_round(&search->rejection, &search->model, search->here.weights,
                        search->likelihoods, options->rejsig));
    bool any = search->model.samples < before;
    search->schedule.rounds = any ? search->schedule.rounds + 1 : options->numrej;
    return any ? begin_smooth_stage(search) : STATUS_OK;
}

/* What one Newton step would add to the log-likelihood. */
static double remaining_gain(const struct search *search) {
    int64_t n = search->model.n;
    return hessian_newton_gain(search->here.curvatures, search->here.gradient, n) / (double)n;
}

/* A density can sit in a poor optimum of its own, so other shapes are tried before the end. */
static enum status try_to_finish(struct search *search, bool is_stuck) {
    double before = search->here.loss, tolerance = search->training->options->tolerance;
    TRY(refit_here(search, SHARP_DENSITIES, SEARCH_DENSITIES));
    if (!(before - search->here.loss > tolerance * (double)search->model.n))
        search->schedule.stage =
            !is_stuck || remaining_gain(search) < tolerance ? CONVERGED : STALLED;
    return STATUS_OK;
}

/* Follows every pass, and every line search that is stuck. */
static enum status move_on(struct search *search, bool is_stuck) {
    const struct options *options = search->training->options;
    const struct schedule *schedule = &search->schedule;
    if (schedule->stage == FIXED_DENSITIES) {
        bool ends = is_stuck || schedule->passes >= options->maxsteps / 2 ||
                    search->picard.largest < FIXED_GRADIENT;
        return ends ? begin_smooth_stage(search) : STATUS_OK;
    }
    if (schedule->stage == SHARP_DENSITIES) {
        bool is_level =
            schedule->passes >= WINDOW && gain_over(search, WINDOW) < options->tolerance;
        return is_stuck || is_level ? try_to_finish(search, is_stuck) : STATUS_OK;
    }
    if (!is_stuck && schedule->passes < SHORT_WINDOW)
        return STATUS_OK;
    if (schedule->rounds < options->numrej)
        return reject(search);
    bool ends = is_stuck || schedule->passes >= MOST_SMOOTH_PASSES ||
                gain_over(search, SHORT_WINDOW) < SMOOTH_GAIN;
    return ends ? begin_sharp_stage(search) : STATUS_OK;
}

static enum status find_fixed_loss(struct search *search, double *loss) {
    const struct picard_search *picard = &search->picard;
    memcpy(search->here.weights, picard->weights, matrix_bytes(search));
    TRY(amica_find_determinant(&search->model, &search->here));
    *loss = picard_loss(&picard->model, &picard->here) - search->here.log_determinant;
    return STATUS_OK;
}

static enum status pass_with_fixed_densities(struct search *search,
                                             struct pass_progress *progress) {
    double loss;
    TRY(picard_iterate(&search->picard, progress));
    if (progress->rate == 0)
        return STATUS_OK;
    TRY(find_fixed_loss(search, &loss));
    count_pass(&search->schedule, loss);
    progress->log_likelihood = log_likelihood(search, loss);
    return STATUS_OK;
}

/* The densities are refitted at every trial, so the loss is a function of the weights alone. */
static enum status try_step(void *user, double length, double *rise) {
    struct search *search = user;
    struct amica_point *trial = &search->trial;
    lbfgs_move(&search->lbfgs, length, search->here.weights, trial->weights);
    amica_scale_rows(&search->model, trial->weights);
    TRY(amica_count(&search->model, trial));
    memcpy(trial->densities, search->here.densities, density_bytes(search));
    amica_find_losses(&search->model, trial, REFIT_DENSITIES);
    *rise = trial->loss - search->here.loss;
    return STATUS_OK;
}

static void describe_here(const struct search *search, struct pass_progress *progress) {
    progress->gradient = algebra_largest_on_host(search->here.gradient, search->model.n);
    progress->log_likelihood = log_likelihood(search, search->here.plain_loss);
}

static enum status pass_with_free_densities(struct search *search, struct pass_progress *progress) {
    struct lbfgs *lbfgs = &search->lbfgs;
    struct amica_point before = search->here;
    struct lbfgs_problem problem = {before.gradient, before.curvatures, LEAST_ENTRY, try_step,
                                    search};
    TRY(lbfgs_search(lbfgs, &problem, &progress->rate));
    if (progress->rate == 0)
        return STATUS_OK;
    search->here = search->trial;
    search->trial = before;
    struct amica_point *here = &search->here;
    TRY(amica_find_gradient(&search->model, here));
    lbfgs_remember(lbfgs, progress->rate, before.gradient, here->gradient);
    count_pass(&search->schedule, here->loss);
    progress->change = lbfgs_squared_distance(lbfgs, before.weights, here->weights);
    describe_here(search, progress);
    return STATUS_OK;
}

/* From the state that a checkpoint holds, which is fresh unless it was resumed. */
static enum status take_up(struct search *search, const double *weights) {
    TRY(rejection_apply(&search->rejection, &search->model));
    if (search->schedule.stage == FIXED_DENSITIES) {
        lbfgs_take_up(&search->picard.lbfgs);
        TRY(picard_place(&search->picard, weights));
        return find_fixed_loss(search, &search->schedule.losses[0]);
    }
    memcpy(search->here.weights, weights, matrix_bytes(search));
    memcpy(search->here.densities, search->densities, density_bytes(search));
    TRY(amica_count(&search->model, &search->here));
    return refit_here(search, search->schedule.stage, KEEP_DENSITIES);
}

static enum status run_passes(struct search *search) {
    const struct training *training = search->training;
    struct trained *trained = training->trained;
    struct training_outcome *outcome = training->outcome;
    bool rejects = search->rejection.rejected;
    const struct state_part parts[] = {
        {"weights", trained->weights, matrix_bytes(search)},
        {"signs", trained->signs, (size_t)search->model.n * sizeof(double)},
        lbfgs_state(&search->picard.lbfgs),
        {"course", &search->schedule, sizeof search->schedule},
        {"densities", search->densities, density_bytes(search)},
        {"rejected", search->rejection.rejected, (size_t)training->trainer->samples},
    };
    const struct solver_state whole = {parts, sizeof parts / sizeof *parts - !rejects, outcome};
    TRY(training_resume(training, &whole));
    TRY(take_up(search, trained->weights));
    while (search->schedule.stage < CONVERGED && outcome->passes < training->options->maxsteps) {
        struct pass_progress progress = {.pass = outcome->passes + 1};
        bool is_fixed = search->schedule.stage == FIXED_DENSITIES;
        TRY(context_check_stop(training->cx));
        TRY((is_fixed ? pass_with_fixed_densities : pass_with_free_densities)(search, &progress));
        bool is_stuck = progress.rate == 0;
        progress.gain = gain_over(search, WINDOW);
        TRY(move_on(search, is_stuck));
        if (is_stuck && search->schedule.stage < CONVERGED)
            continue;
        if (is_stuck) { /* the last pass, of no length, shows what it was judged by */
            describe_here(search, &progress);
            progress.gain = remaining_gain(search);
        }
        memcpy(trained->weights, search->here.weights, matrix_bytes(search));
        memcpy(search->densities, search->here.densities, density_bytes(search));
        TRY(training_record(training, &progress));
        TRY(training_after_pass(training, &whole));
    }
    return STATUS_OK;
}

static void judge(const struct search *search) {
    const struct training *training = search->training;
    const struct amica_point *here = &search->here;
    struct training_outcome *outcome = training->outcome;
    outcome->converged = search->schedule.stage == CONVERGED;
    outcome->stalled = search->schedule.stage == STALLED;
    if (outcome->converged)
        outcome->far_from_optimum =
            hessian_warn_if_far(training->trainer, here->curvatures, here->gradient,
                                "lower tolerance, or remove spikes and constant stretches");
    else if (outcome->stalled)
        context_warn(training->cx,
                     "the line search failed after %" PRId64 " iterations: no step raises the "
                     "log-likelihood, though one should gain %.2g and tolerance is %g; raise "
                     "tolerance if it is that near, and otherwise remove spikes and constant "
                     "stretches",
                     outcome->passes, remaining_gain(search), training->options->tolerance);
    else
        context_warn(training->cx,
                     "reached maxsteps %" PRId64 " before the log-likelihood levelled off; raise "
                     "maxsteps",
                     outcome->passes);
}

static enum status train(struct search *search) {
    const struct training *training = search->training;
    TRY(run_passes(search));
    /* Weights that were cut short still get AMICA's densities. */
    if (search->schedule.stage == FIXED_DENSITIES)
        TRY(begin_smooth_stage(search));
    if (search->schedule.stage == SMOOTH_DENSITIES)
        TRY(begin_sharp_stage(search));
    TRY(amica_sample_likelihoods(&search->model, &search->here, search->likelihoods));
    for (int64_t t = 0; t < training->trainer->samples; t++)
        search->likelihoods[t] += search->log_volume;
    TRY(amica_summarise(training, &search->model, &search->here, &search->rejection,
                        search->likelihoods));
    judge(search);
    return STATUS_OK;
}

enum status amica_train(const struct training *training) {
    struct context *cx = training->cx;
    struct trainer *trainer = training->trainer;
    struct trained *trained = training->trained;
    int64_t n = trainer->width;
    struct search search = {
        .training = training,
        .likelihoods = context_doubles(cx, trainer->samples),
        .densities = context_alloc(cx, n, sizeof *search.densities),
    };
    *trained = (struct trained){context_doubles(cx, n * n), context_doubles(cx, n),
                                .signs = context_doubles(cx, n)};
    *training->outcome = (struct training_outcome){0};
    amica_point_alloc(cx, n, &search.here);
    amica_point_alloc(cx, n, &search.trial);
    const double *start;
    TRY(first_stage_run(training, &start));
    TRY(picard_start(training, 1, trained->signs, &search.picard));
    TRY(lbfgs_start(cx, search.picard.on_host, search.picard.lbfgs.memory, &search.lbfgs));
    TRY(rejection_start(trainer, search.picard.model.host_covariance, training->options->numrej > 0,
                        &search.rejection));
    TRY(training_log_volume(training, &search.log_volume));
    memcpy(trained->weights, start, (size_t)(n * n) * sizeof(double));
    tanh_model_first_signs(1, n, trained->signs);

    TRY(amica_model_start(trainer, (int)training->options->mixtures, &search.model));
    picard_call_helpers(&search.picard);
    enum status status = train(&search);
    picard_dismiss_helpers(&search.picard);
    amica_model_stop(&search.model);
    return status;
}
