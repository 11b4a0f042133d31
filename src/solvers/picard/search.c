#include "solvers/picard/search.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "solvers/strips.h"

#include <float.h>
#include <math.h>

/* Rounding the weights to 11 bits moves the loss by about 2e-4, which a step that should gain this
 * much can afford. */
#define AMPLE_GAIN 1e-2

enum status picard_plan(const struct training *training, struct algebra **algebra,
                        struct roughness *roughness) {
    struct trainer *trainer = training->trainer;
    *algebra = NULL;
    TRY(trainer->ops->plan_density(trainer));
    if (trainer->ops->open_algebra)
        TRY(trainer->ops->open_algebra(trainer, algebra));
    bool is_sphered = training->options->sphering == SPHERING_ON;
    *roughness = is_sphered ? trainer->ops->roughness(trainer) : (struct roughness){0};
    return roughness->resolution > 0 ? trainer->ops->plan_rough_density(trainer) : STATUS_OK;
}

enum status picard_start(const struct training *training, int64_t extended, double *signs,
                         struct picard_search *search) {
    struct trainer *trainer = training->trainer;
    struct context *cx = trainer->cx;
    struct algebra *algebra;
    int64_t n = trainer->width;
    *search = (struct picard_search){
        .weights = context_doubles(cx, n * n),
        .chooses_signs = extended > 0,
        .rounding =
            training->options->precision == PRECISION_MIXED ? FLT_EPSILON : 16 * DBL_EPSILON,
        .float_factor = context_alloc(cx, n * n, sizeof(float)),
        .pivots = context_alloc(cx, n, sizeof *search->pivots),
        .on_host = algebra_on_host(cx, n),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(picard_plan(training, &algebra, &search->roughness));
    algebra = algebra ? algebra : search->on_host;
    search->gradient = algebra_matrix(cx, algebra);
    search->trial_gradient = algebra_matrix(cx, algebra);
    TRY(lbfgs_start(cx, algebra, NULL, &search->lbfgs));
    search->lbfgs.is_saved = training->hooks->after_pass;
    search->host_factor =
        algebra == search->on_host ? search->lbfgs.factor : context_doubles(cx, n * n);
    TRY(picard_model_start(trainer, algebra, extended != 0, signs, &search->model));
    TRY(picard_point_start(&search->model, context_doubles(cx, n * n), &search->here));
    TRY(picard_point_start(&search->model, context_doubles(cx, n * n), &search->trial));
    picard_start_afresh(search);
    return STATUS_OK;
}

/* On the CPU the sums over the samples dwarf the rest, and need the threads themselves. */
void picard_call_helpers(struct picard_search *search) {
    const struct trainer *trainer = search->model.trainer;
    bool is_on_gpu = trainer->ops->device_bytes;
    int64_t workers = smaller(strips_count(trainer->width), parallel_share(trainer->cx));
    team_start(&search->team, is_on_gpu ? (int)workers : 1);
    search->on_host->team = &search->team;
}

void picard_dismiss_helpers(struct picard_search *search) {
    search->on_host->team = NULL;
    team_stop(&search->team);
}

/* A checkpoint may come from a device with rough sums to one without. */
static bool is_rough(const struct picard_search *search) {
    return search->lbfgs.memory->is_rough && search->roughness.resolution > 0;
}

static double rounding(const struct picard_search *search) {
    return is_rough(search) ? FLT_EPSILON : search->rounding;
}

void picard_start_afresh(struct picard_search *search) {
    lbfgs_forget(&search->lbfgs);
    search->lbfgs.memory->is_rough = search->roughness.resolution > 0;
}

static double largest_entry(const struct picard_search *search, const double *matrix) {
    return search->model.algebra->ops->measure(search->model.algebra, matrix).largest_entry;
}

/* Chooses the signs and forms the gradient here. */
static enum status assess(struct picard_search *search) {
    if (search->chooses_signs && picard_choose_signs(&search->model, &search->here))
        lbfgs_forget(&search->lbfgs);
    picard_gradient(&search->model, &search->here, search->gradient);
    search->largest = largest_entry(search, search->gradient);
    return search->model.algebra->status;
}

static enum status evaluate_here(struct picard_search *search) {
    TRY(picard_begin_evaluation(&search->model, &search->here, is_rough(search)));
    TRY(picard_end_evaluation(&search->model, &search->here));
    return assess(search);
}

enum status picard_make_exact(struct picard_search *search) {
    bool was_rough = is_rough(search);
    search->lbfgs.memory->is_rough = false;
    return was_rough ? evaluate_here(search) : STATUS_OK;
}

static enum status make_exact_if_near(struct picard_search *search) {
    bool is_far = isfinite(search->largest) &&
                  search->largest >= fmax(search->roughness.resolution, search->tolerance);
    return is_far ? STATUS_OK : picard_make_exact(search);
}

enum status picard_place(struct picard_search *search, const double *weights) {
    struct algebra *algebra = search->model.algebra;
    search->on_host->ops->copy(search->on_host, search->weights, weights);
    algebra->ops->copy(algebra, search->here.weights, weights);
    TRY(evaluate_here(search));
    TRY(make_exact_if_near(search));
    if (!isfinite(search->largest))
        return FAIL(search->model.trainer->cx, STATUS_CONVERGENCE,
                    "the gradient at the first weights is not finite; try 'sphering on'");
    return STATUS_OK;
}

/* Of the step. Beside quick sums of a thousand components, a GPU would wait for one in double. */
static enum status find_log_determinant(const struct picard_search *search, bool is_quick,
                                        double *logarithm) {
    struct context *cx = search->model.trainer->cx;
    int64_t n = search->model.n;
    return is_quick ? linalg_rough_log_determinant(cx, search->host_factor, n, search->float_factor,
                                                   search->pivots, logarithm)
                    : linalg_log_determinant(cx, search->host_factor, n, search->pivots, logarithm);
}

static enum status try_step(void *user, double length, double *rise) {
    struct picard_search *search = user;
    struct lbfgs *lbfgs = &search->lbfgs;
    int64_t n = search->model.n;
    double log_determinant;
    lbfgs_move(lbfgs, length, search->here.weights, search->trial.weights);
    bool is_quick = is_rough(search) && search->roughness.quick_bits &&
                    -length * lbfgs_slope(lbfgs, search->gradient) > AMPLE_GAIN;
    if (is_quick)
        lbfgs->algebra->ops->round(lbfgs->algebra, search->trial.weights,
                                   search->roughness.quick_bits);
    lbfgs->algebra->ops->copy(lbfgs->algebra, search->host_factor, lbfgs->factor);
    TRY(picard_begin_evaluation(&search->model, &search->trial, is_rough(search)));
    TRY(find_log_determinant(search, is_quick, &log_determinant));
    TRY(picard_end_evaluation(&search->model, &search->trial));
    picard_gradient(&search->model, &search->trial, search->trial_gradient);
    *rise = picard_density_rise(&search->model, &search->here, &search->trial) - log_determinant;

    /* A rise that is lost in rounding is better known from the slopes at both ends. */
    if (fabs(*rise) < rounding(search) * (double)n)
        *rise = length / 2 *
                (lbfgs_slope(lbfgs, search->gradient) + lbfgs_slope(lbfgs, search->trial_gradient));
    /* An overflow ends the line search, or it would creep along the edge of the range. */
    if (is_rough(search) && isnan(*rise))
        *rise = -1;
    return STATUS_OK;
}

static enum status search_line(struct picard_search *search, double *length) {
    struct lbfgs_problem problem = {search->gradient,
                                    picard_curvatures(&search->model, &search->here),
                                    rounding(search), try_step, search};
    return lbfgs_search(&search->lbfgs, &problem, length);
}

enum status picard_iterate(struct picard_search *search, struct pass_progress *progress) {
    struct lbfgs *lbfgs = &search->lbfgs;
    TRY(search_line(search, &progress->rate));
    if (is_rough(search) &&
        (progress->rate == 0 || !isfinite(largest_entry(search, search->trial_gradient)))) {
        TRY(picard_make_exact(search));
        TRY(search_line(search, &progress->rate));
    }
    if (progress->rate == 0)
        return STATUS_OK;
    struct picard_point before = search->here;
    lbfgs_remember(lbfgs, progress->rate, search->gradient, search->trial_gradient);
    search->here = search->trial;
    search->trial = before;
    lbfgs->algebra->ops->copy(lbfgs->algebra, search->weights, search->here.weights);
    progress->change = lbfgs_squared_distance(lbfgs, before.weights, search->here.weights);
    TRY(assess(search));
    TRY(make_exact_if_near(search));
    progress->gradient = search->largest;
    progress->sub_gaussian = training_count_sub_gaussian(search->model.signs, search->model.n);
    return STATUS_OK;
}
