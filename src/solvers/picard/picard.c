/* The L-BFGS iteration. Steps are relative: W becomes (I + step) W. */
#include "solvers/picard/picard.h"

#include "base/linalg.h"
#include "solvers/infomax/infomax.h"
#include "solvers/picard/model.h"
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

struct solver {
    struct context *cx;
    const struct options *options;
    struct picard_model model;
    struct picard_point here, trial;
    struct memory *memory;
    int size; /* of a matrix */
    double *gradient, *trial_gradient, *direction, *factor;
    int *pivots;
};

static double *remembered_step(const struct solver *solver, int64_t slot) {
    return solver->memory->pairs + slot * solver->size;
}

static double *remembered_change(const struct solver *solver, int64_t slot) {
    return remembered_step(solver, MEMORY + slot);
}

static double dot(const struct solver *solver, const double *a, const double *b) {
    return cblas_ddot(solver->size, a, 1, b, 1);
}

/* The two-loop recursion, around the Hessian approximation. */
static void find_direction(struct solver *solver) {
    const struct memory *memory = solver->memory;
    double *direction = solver->direction, shares[MEMORY];
    for (int k = 0; k < solver->size; k++)
        direction[k] = -solver->gradient[k];
    for (int64_t age = 0; age < memory->count; age++) {
        int64_t slot = (memory->newest + MEMORY - age) % MEMORY;
        shares[age] = memory->inverse_curvatures[slot] *
                      dot(solver, remembered_step(solver, slot), direction);
        cblas_daxpy(solver->size, -shares[age], remembered_change(solver, slot), 1, direction, 1);
    }
    picard_precondition(&solver->model, &solver->here, direction);
    for (int64_t age = memory->count; age-- > 0;) {
        int64_t slot = (memory->newest + MEMORY - age) % MEMORY;
        double share = memory->inverse_curvatures[slot] *
                       dot(solver, remembered_change(solver, slot), direction);
        cblas_daxpy(solver->size, shares[age] - share, remembered_step(solver, slot), 1, direction,
                    1);
    }
}

static double rounding(const struct solver *solver) {
    return solver->options->precision == PRECISION_MIXED ? FLT_EPSILON : 16 * DBL_EPSILON;
}

/* Evaluates the trial point, and tells how far the loss rose; NaN counts as a rise. */
static enum status try_step(struct solver *solver, double length, double *rise) {
    int64_t n = solver->model.n;
    double log_determinant;
    linalg_identity(solver->factor, n);
    cblas_daxpy(solver->size, length, solver->direction, 1, solver->factor, 1);
    linalg_multiply(solver->trial.weights, solver->factor, solver->here.weights, n, n, n);
    TRY(linalg_log_determinant(solver->cx, solver->factor, n, solver->pivots, &log_determinant));
    TRY(picard_evaluate(&solver->model, &solver->trial));
    picard_gradient(&solver->model, &solver->trial, solver->trial_gradient);
    *rise = picard_density_rise(&solver->model, &solver->here, &solver->trial) - log_determinant;

    /* A rise that is lost in rounding is better known from the slopes at both ends. */
    if (fabs(*rise) < rounding(solver) * (double)n)
        *rise = length / 2 *
                (dot(solver, solver->gradient, solver->direction) +
                 dot(solver, solver->trial_gradient, solver->direction));
    return STATUS_OK;
}

static double first_length(const struct solver *solver) {
    int n = (int)solver->model.n;
    double longest = LONGEST_ROW;
    for (int64_t i = 0; i < n; i++)
        longest = fmax(longest, cblas_dnrm2(n, solver->direction + i * n, 1));
    return LONGEST_ROW / longest;
}

/* Leaves `*length` at 0 if no step larger than rounding lowers the loss. */
static enum status search_line(struct solver *solver, double *length) {
    int halvings = solver->memory->count ? HALVINGS : LAST_RESORT_HALVINGS;
    find_direction(solver);
    double first = first_length(solver);
    double largest = fabs(solver->direction[cblas_idamax(solver->size, solver->direction, 1)]);
    for (int tries = 0; tries < halvings && ldexp(first, -tries) * largest >= rounding(solver);
         tries++) {
        double rise;
        *length = ldexp(first, -tries);
        TRY(try_step(solver, *length, &rise));
        if (rise < 0)
            return STATUS_OK;
    }
    *length = 0;
    return STATUS_OK;
}

/* A pair without positive curvature would spoil the next directions. */
static void remember(struct solver *solver, double length) {
    struct memory *memory = solver->memory;
    double curvature = length * (dot(solver, solver->direction, solver->trial_gradient) -
                                 dot(solver, solver->direction, solver->gradient));
    if (!(curvature > 0))
        return;
    memory->newest = (memory->newest + 1) % MEMORY;
    memory->count += memory->count < MEMORY;
    memory->inverse_curvatures[memory->newest] = 1 / curvature;
    for (int k = 0; k < solver->size; k++) {
        remembered_step(solver, memory->newest)[k] = length * solver->direction[k];
        remembered_change(solver, memory->newest)[k] =
            solver->trial_gradient[k] - solver->gradient[k];
    }
}

/* Chooses the signs and forms the gradient here. Returns its largest entry. */
static double survey(struct solver *solver) {
    if (solver->options->extended > 0 && picard_choose_signs(&solver->model, &solver->here))
        solver->memory->count = 0; /* the loss is now another function */
    picard_gradient(&solver->model, &solver->here, solver->gradient);
    double largest = 0;
    for (int k = 0; k < solver->size; k++)
        if (isnan(solver->gradient[k]) || fabs(solver->gradient[k]) > largest)
            largest = fabs(solver->gradient[k]);
    return largest;
}

static enum status iterate(struct solver *solver, struct pass_progress *progress) {
    TRY(search_line(solver, &progress->rate));
    if (progress->rate == 0 && solver->memory->count > 0) {
        solver->memory->count = 0;
        TRY(search_line(solver, &progress->rate));
    }
    if (progress->rate == 0)
        return STATUS_OK;
    remember(solver, progress->rate);
    struct picard_point before = solver->here;
    solver->here = solver->trial;
    solver->trial = before;
    for (int k = 0; k < solver->size; k++) {
        double change = solver->here.weights[k] - before.weights[k];
        progress->change += change * change;
    }
    progress->gradient = survey(solver);
    progress->sub_gaussian = training_count_sub_gaussian(solver->model.signs, solver->model.n);
    return STATUS_OK;
}

static size_t memory_bytes(const struct solver *solver) {
    return sizeof *solver->memory + sizeof(double) * 2 * MEMORY * (size_t)solver->size;
}

static enum status start_solver(struct solver *solver, struct backend *backend, double *signs) {
    struct context *cx = solver->cx;
    int64_t n = backend->width;
    solver->size = (int)(n * n);
    picard_point_alloc(cx, n, &solver->here);
    picard_point_alloc(cx, n, &solver->trial);
    solver->memory = context_alloc(cx, 1, memory_bytes(solver));
    solver->gradient = context_doubles(cx, n * n);
    solver->trial_gradient = context_doubles(cx, n * n);
    solver->direction = context_doubles(cx, n * n);
    solver->factor = context_doubles(cx, n * n);
    solver->pivots = context_alloc(cx, n, sizeof *solver->pivots);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    return picard_model_start(cx, backend, solver->options->extended != 0, signs, &solver->model);
}

static void warn_if_unfinished(const struct solver *solver, const struct training_outcome *outcome,
                               double gradient) {
    if (outcome->stalled)
        context_warn(solver->cx,
                     "the line search failed after %" PRId64
                     " iterations: no step lowers the loss, "
                     "though the gradient is %.3g and tolerance is %g; raise tolerance if it is "
                     "that near, and otherwise remove bad channels and stretches of noise",
                     outcome->passes, gradient, solver->options->tolerance);
    else if (!outcome->converged)
        context_warn(solver->cx,
                     "reached maxsteps %" PRId64 " before converging: the gradient is %.3g, and "
                     "tolerance is %g; raise maxsteps",
                     outcome->passes, gradient, solver->options->tolerance);
}

enum status picard_train(const struct training *training, struct infomax_state *state) {
    struct context *cx = training->cx;
    const struct options *options = training->options;
    struct backend *backend = training->backend;
    struct training_outcome *outcome = training->outcome;
    const double *start = training->start;
    struct infomax_plan plan = infomax_plan_for(options, backend->width, backend->samples);
    struct solver solver = {.cx = cx, .options = options};
    TRY(infomax_state_alloc(cx, plan.components, state));
    infomax_state_reset(&plan, start, state);
    TRY(start_solver(&solver, backend, state->signs));
    size_t matrix_bytes = (size_t)solver.size * sizeof(double);
    *outcome = (struct training_outcome){0};

    const struct state_part parts[] = {
        {"weights", state->weights, matrix_bytes},
        {"signs", state->signs, (size_t)plan.components * sizeof(double)},
        {"memory", solver.memory, memory_bytes(&solver)},
    };
    const struct solver_state whole = {parts, sizeof parts / sizeof *parts, outcome};
    TRY(training_resume(training, &whole));
    memcpy(solver.here.weights, state->weights, matrix_bytes);
    TRY(picard_evaluate(&solver.model, &solver.here));
    double gradient = survey(&solver);
    if (!isfinite(gradient))
        return FAIL(cx, STATUS_CONVERGENCE,
                    "the gradient at the first weights is not finite; try 'sphering on'");
    while (!(gradient < options->tolerance) && outcome->passes < options->maxsteps) {
        struct pass_progress progress = {.pass = outcome->passes + 1};
        TRY(context_check_stop(cx));
        TRY(iterate(&solver, &progress));
        outcome->stalled = progress.rate == 0;
        if (outcome->stalled)
            break;
        gradient = progress.gradient;
        memcpy(state->weights, solver.here.weights, matrix_bytes);
        TRY(training_record(training, &progress));
        TRY(training_after_pass(training, &whole));
    }
    outcome->converged = gradient < options->tolerance;
    outcome->far_from_optimum =
        outcome->converged && picard_warn_if_far(&solver.model, &solver.here, "lower tolerance");
    warn_if_unfinished(&solver, outcome, gradient);
    return STATUS_OK;
}
