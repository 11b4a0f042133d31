/* The L-BFGS iteration. Steps are relative: W becomes (I + step) W. */
#include "solvers/picard/picard.h"

#include "base/linalg.h"
#include "solvers/picard/model.h"
#include "solvers/tanh_model.h"
#include "solvers/training.h"

#include <cblas.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MEMORY = 7, HALVINGS = 10, LAST_RESORT_HALVINGS = 30 };

/* Far from the optimum the Hessian is indefinite, and directions come out many times too long. No
 * row of a step may be longer than this, which saves seven in eight evaluations on real EEG. */
#define LONGEST_ROW 0.5

/* With the weights, the signs and the outcome, this is all that one iteration hands to the next. */
struct memory {
    int64_t count, newest;
    double inverse_curvatures[MEMORY]; /* 1 / <step, change> */
    double pairs[];                    /* MEMORY steps, then their changes of the gradient */
};

struct search {
    struct context *cx;
    const struct options *options;
    struct picard_model model;
    struct picard_point here, trial;
    struct memory *memory;
    int size; /* of a matrix */
    double *gradient, *trial_gradient, *direction, *factor;
    int *pivots;
};

static double *remembered_step(const struct search *search, int64_t slot) {
    return search->memory->pairs + slot * search->size;
}

static double *remembered_change(const struct search *search, int64_t slot) {
    return remembered_step(search, MEMORY + slot);
}

static double dot(const struct search *search, const double *a, const double *b) {
    return cblas_ddot(search->size, a, 1, b, 1);
}

/* The two-loop recursion, around the Hessian approximation. */
static void find_direction(struct search *search) {
    const struct memory *memory = search->memory;
    double *direction = search->direction, shares[MEMORY];
    for (int k = 0; k < search->size; k++)
        direction[k] = -search->gradient[k];
    for (int64_t age = 0; age < memory->count; age++) {
        int64_t slot = (memory->newest + MEMORY - age) % MEMORY;
        shares[age] = memory->inverse_curvatures[slot] *
                      dot(search, remembered_step(search, slot), direction);
        cblas_daxpy(search->size, -shares[age], remembered_change(search, slot), 1, direction, 1);
    }
    picard_precondition(&search->model, &search->here, direction);
    for (int64_t age = memory->count; age-- > 0;) {
        int64_t slot = (memory->newest + MEMORY - age) % MEMORY;
        double share = memory->inverse_curvatures[slot] *
                       dot(search, remembered_change(search, slot), direction);
        cblas_daxpy(search->size, shares[age] - share, remembered_step(search, slot), 1, direction,
                    1);
    }
}

static double rounding(const struct search *search) {
    return search->options->precision == PRECISION_MIXED ? FLT_EPSILON : 16 * DBL_EPSILON;
}

/* Evaluates the trial point, and tells how far the loss rose; NaN counts as a rise. */
static enum status try_step(struct search *search, double length, double *rise) {
    int64_t n = search->model.n;
    double log_determinant;
    linalg_identity(search->factor, n);
    cblas_daxpy(search->size, length, search->direction, 1, search->factor, 1);
    linalg_multiply(search->trial.weights, search->factor, search->here.weights, n, n, n);
    TRY(linalg_log_determinant(search->cx, search->factor, n, search->pivots, &log_determinant));
    TRY(picard_evaluate(&search->model, &search->trial));
    picard_gradient(&search->model, &search->trial, search->trial_gradient);
    *rise = picard_density_rise(&search->model, &search->here, &search->trial) - log_determinant;

    /* A rise that is lost in rounding is better known from the slopes at both ends. */
    if (fabs(*rise) < rounding(search) * (double)n)
        *rise = length / 2 *
                (dot(search, search->gradient, search->direction) +
                 dot(search, search->trial_gradient, search->direction));
    return STATUS_OK;
}

static double first_length(const struct search *search) {
    int n = (int)search->model.n;
    double longest = LONGEST_ROW;
    for (int64_t i = 0; i < n; i++)
        longest = fmax(longest, cblas_dnrm2(n, search->direction + i * n, 1));
    return LONGEST_ROW / longest;
}

/* Leaves `*length` at 0 if no step larger than rounding lowers the loss. */
static enum status search_line(struct search *search, double *length) {
    int halvings = search->memory->count ? HALVINGS : LAST_RESORT_HALVINGS;
    find_direction(search);
    double first = first_length(search);
    double largest = fabs(search->direction[cblas_idamax(search->size, search->direction, 1)]);
    for (int tries = 0; tries < halvings && ldexp(first, -tries) * largest >= rounding(search);
         tries++) {
        double rise;
        *length = ldexp(first, -tries);
        TRY(try_step(search, *length, &rise));
        if (rise < 0)
            return STATUS_OK;
    }
    *length = 0;
    return STATUS_OK;
}

/* A pair without positive curvature would spoil the next directions. */
static void remember(struct search *search, double length) {
    struct memory *memory = search->memory;
    double curvature = length * (dot(search, search->direction, search->trial_gradient) -
                                 dot(search, search->direction, search->gradient));
    if (!(curvature > 0))
        return;
    memory->newest = (memory->newest + 1) % MEMORY;
    memory->count += memory->count < MEMORY;
    memory->inverse_curvatures[memory->newest] = 1 / curvature;
    for (int k = 0; k < search->size; k++) {
        remembered_step(search, memory->newest)[k] = length * search->direction[k];
        remembered_change(search, memory->newest)[k] =
            search->trial_gradient[k] - search->gradient[k];
    }
}

/* Chooses the signs and forms the gradient here. Returns its largest entry. */
static double assess_point(struct search *search) {
    if (search->options->extended > 0 && picard_choose_signs(&search->model, &search->here))
        search->memory->count = 0; /* the loss is now another function */
    picard_gradient(&search->model, &search->here, search->gradient);
    double largest = 0;
    for (int k = 0; k < search->size; k++)
        if (isnan(search->gradient[k]) || fabs(search->gradient[k]) > largest)
            largest = fabs(search->gradient[k]);
    return largest;
}

static enum status iterate(struct search *search, struct pass_progress *progress) {
    TRY(search_line(search, &progress->rate));
    if (progress->rate == 0 && search->memory->count > 0) {
        search->memory->count = 0;
        TRY(search_line(search, &progress->rate));
    }
    if (progress->rate == 0)
        return STATUS_OK;
    remember(search, progress->rate);
    struct picard_point before = search->here;
    search->here = search->trial;
    search->trial = before;
    for (int k = 0; k < search->size; k++) {
        double change = search->here.weights[k] - before.weights[k];
        progress->change += change * change;
    }
    progress->gradient = assess_point(search);
    progress->sub_gaussian = training_count_sub_gaussian(search->model.signs, search->model.n);
    return STATUS_OK;
}

static size_t memory_bytes(const struct search *search) {
    return sizeof *search->memory + sizeof(double) * 2 * MEMORY * (size_t)search->size;
}

static enum status start_search(struct search *search, struct trainer *trainer, double *signs) {
    struct context *cx = search->cx;
    int64_t n = trainer->width;
    search->size = (int)(n * n);
    picard_point_alloc(cx, n, &search->here);
    picard_point_alloc(cx, n, &search->trial);
    search->memory = context_alloc(cx, 1, memory_bytes(search));
    search->gradient = context_doubles(cx, n * n);
    search->trial_gradient = context_doubles(cx, n * n);
    search->direction = context_doubles(cx, n * n);
    search->factor = context_doubles(cx, n * n);
    search->pivots = context_alloc(cx, n, sizeof *search->pivots);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    return picard_model_start(cx, trainer, search->options->extended != 0, signs, &search->model);
}

static void warn_if_unfinished(const struct search *search, const struct training_outcome *outcome,
                               double gradient) {
    if (outcome->stalled)
        context_warn(search->cx,
                     "the line search failed after %" PRId64
                     " iterations: no step lowers the loss, "
                     "though the gradient is %.3g and tolerance is %g; raise tolerance if it is "
                     "that near, and otherwise remove bad channels and stretches of noise",
                     outcome->passes, gradient, search->options->tolerance);
    else if (!outcome->converged)
        context_warn(search->cx,
                     "reached maxsteps %" PRId64 " before converging: the gradient is %.3g, and "
                     "tolerance is %g; raise maxsteps",
                     outcome->passes, gradient, search->options->tolerance);
}

enum status picard_train(const struct training *training) {
    struct context *cx = training->cx;
    const struct options *options = training->options;
    struct trainer *trainer = training->trainer;
    struct training_outcome *outcome = training->outcome;
    struct trained *trained = training->trained;
    int64_t n = trainer->width;
    struct search search = {.cx = cx, .options = options};
    *trained = (struct trained){context_doubles(cx, n * n), context_doubles(cx, n),
                                context_doubles(cx, n), tanh_model_describe(options)};
    TRY(start_search(&search, trainer, trained->signs));
    size_t matrix_bytes = (size_t)search.size * sizeof(double);
    memcpy(trained->weights, training->start, matrix_bytes);
    tanh_model_first_signs(options->extended, n, trained->signs);
    *outcome = (struct training_outcome){0};

    const struct state_part parts[] = {
        {"weights", trained->weights, matrix_bytes},
        {"signs", trained->signs, (size_t)n * sizeof(double)},
        {"memory", search.memory, memory_bytes(&search)},
    };
    const struct solver_state whole = {parts, sizeof parts / sizeof *parts, outcome};
    TRY(training_resume(training, &whole));
    memcpy(search.here.weights, trained->weights, matrix_bytes);
    TRY(picard_evaluate(&search.model, &search.here));
    double gradient = assess_point(&search);
    if (!isfinite(gradient))
        return FAIL(cx, STATUS_CONVERGENCE,
                    "the gradient at the first weights is not finite; try 'sphering on'");
    while (!(gradient < options->tolerance) && outcome->passes < options->maxsteps) {
        struct pass_progress progress = {.pass = outcome->passes + 1};
        TRY(context_check_stop(cx));
        TRY(iterate(&search, &progress));
        outcome->stalled = progress.rate == 0;
        if (outcome->stalled)
            break;
        gradient = progress.gradient;
        memcpy(trained->weights, search.here.weights, matrix_bytes);
        TRY(training_record(training, &progress));
        TRY(training_after_pass(training, &whole));
    }
    outcome->converged = gradient < options->tolerance;
    outcome->far_from_optimum =
        outcome->converged && picard_warn_if_far(&search.model, &search.here, "lower tolerance");
    warn_if_unfinished(&search, outcome, gradient);
    return STATUS_OK;
}
