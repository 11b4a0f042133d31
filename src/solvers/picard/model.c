#include "solvers/picard/model.h"

#include "base/linalg.h"
#include "solvers/hessian.h"

#include <math.h>
#include <string.h>

/* ln of the integrals of exp(-u^2 / 2) / cosh u and of exp(-u^2 / 2) cosh u. */
#define LOG_AREA_SUPER_GAUSSIAN 0.619540461179
#define LOG_AREA_SUB_GAUSSIAN 1.4189385332046727

static void divide(double *values, int64_t count, int64_t samples) {
    for (int64_t k = 0; k < count; k++)
        values[k] /= (double)samples;
}

enum status picard_model_start(struct trainer *trainer, struct algebra *algebra, bool extended,
                               double *signs, struct picard_model *model) {
    struct context *cx = trainer->cx;
    int64_t n = trainer->width;
    *model = (struct picard_model){trainer, n, algebra, .extended = extended};
    model->signs = signs;
    model->host_covariance = context_doubles(cx, n * n);
    model->host_curvatures = context_doubles(cx, n * n);
    model->host_scratch = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    model->covariance = algebra->ops->place(algebra, model->host_covariance, 1);
    model->curvatures = algebra->ops->place(algebra, model->host_curvatures, 1);
    model->scratch = algebra->ops->place(algebra, model->host_scratch, 1);
    TRY(algebra->status);
    TRY(trainer->ops->scatter(trainer, model->host_covariance));
    divide(model->host_covariance, n * n, trainer->samples);
    algebra->ops->copy(algebra, model->covariance, model->host_covariance);
    return algebra->status;
}

enum status picard_point_start(const struct picard_model *model, double *weights,
                               struct picard_point *point) {
    struct context *cx = model->trainer->cx;
    struct algebra *algebra = model->algebra;
    int64_t n = model->n;
    *point = (struct picard_point){
        .weights = algebra->ops->place(algebra, weights, 1),
        .means = {algebra_matrix(cx, algebra), algebra_matrix(cx, algebra), context_doubles(cx, n),
                  context_doubles(cx, n)},
        .products = algebra_matrix(cx, algebra),
        .variances = context_doubles(cx, n),
        .tanh_by_own = context_doubles(cx, n),
    };
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : algebra->status;
}

static void scale(const struct picard_model *model, double *result, double factor,
                  const double *matrix) {
    model->algebra->ops->add(model->algebra, result, (struct weighted_sum){factor, .A = matrix});
}

enum status picard_begin_evaluation(const struct picard_model *model, struct picard_point *point,
                                    bool is_rough) {
    struct trainer *trainer = model->trainer;
    struct algebra *algebra = model->algebra;
    if (!model->extended)
        scale(model, model->scratch, 0.5, point->weights);
    TRY(algebra->status);
    TRY((is_rough ? trainer->ops->begin_rough_density : trainer->ops->begin_density)(
        trainer, model->extended ? point->weights : model->scratch));
    if (model->extended) {
        algebra->ops->multiply(algebra, model->scratch, point->weights, model->covariance, false);
        algebra->ops->multiply(algebra, point->products, model->scratch, point->weights, true);
    }
    return STATUS_OK;
}

enum status picard_end_evaluation(const struct picard_model *model, struct picard_point *point) {
    struct algebra *algebra = model->algebra;
    struct density_sums *means = &point->means;
    int64_t samples = model->trainer->samples;
    TRY(model->trainer->ops->end_density(model->trainer, means));
    scale(model, means->tanh_by_value, 1 / (double)samples, means->tanh_by_value);
    scale(model, means->slope_by_square, 1 / (double)samples, means->slope_by_square);
    divide(means->log_cosh, model->n, samples);
    divide(means->slope, model->n, samples);
    algebra->ops->diagonal(algebra, point->variances, point->products);
    algebra->ops->diagonal(algebra, point->tanh_by_own, means->tanh_by_value);
    return algebra->status;
}

enum status picard_evaluate_once(struct trainer *trainer, bool extended, double *signs,
                                 double *weights, struct picard_model *model,
                                 struct picard_point *point) {
    struct algebra *algebra = algebra_on_host(trainer->cx, trainer->width);
    if (!algebra)
        return FAIL_MEMORY(trainer->cx);
    TRY(trainer->ops->plan_density(trainer));
    TRY(picard_model_start(trainer, algebra, extended, signs, model));
    TRY(picard_point_start(model, weights, point));
    TRY(picard_begin_evaluation(model, point, false));
    return picard_end_evaluation(model, point);
}

bool picard_choose_signs(const struct picard_model *model, const struct picard_point *point) {
    bool changed = false;
    for (int64_t i = 0; i < model->n; i++) {
        double stability = point->means.slope[i] * point->variances[i] - point->tanh_by_own[i];
        double sign = stability < 0 ? -1 : 1;
        changed |= sign != model->signs[i];
        model->signs[i] = sign;
    }
    return changed;
}

/* Subtracts row by row, since near the optimum the rise is far below the rounding of the sum. */
double picard_density_rise(const struct picard_model *model, const struct picard_point *from,
                           const struct picard_point *to) {
    double rise = 0;
    for (int64_t i = 0; i < model->n; i++) {
        double log_cosh = to->means.log_cosh[i] - from->means.log_cosh[i];
        double square = to->variances[i] - from->variances[i];
        rise += model->extended ? square / 2 + model->signs[i] * log_cosh : 2 * log_cosh;
    }
    return rise;
}

/* The logistic model has twice the moments in place of the base and the signs. */
static void add_moments(const struct picard_model *model, double *result, struct signed_sum sum) {
    struct algebra *algebra = model->algebra;
    if (model->extended)
        algebra->ops->add_signed(algebra, result, sum);
    else
        algebra->ops->add(algebra, result,
                          (struct weighted_sum){2, sum.moments, .identity = sum.identity});
}

void picard_gradient(const struct picard_model *model, const struct picard_point *point,
                     double *gradient) {
    add_moments(
        model, gradient,
        (struct signed_sum){point->products, NULL, model->signs, point->means.tanh_by_value, -1});
}

const double *picard_curvatures(const struct picard_model *model,
                                const struct picard_point *point) {
    add_moments(
        model, model->curvatures,
        (struct signed_sum){NULL, point->variances, model->signs, point->means.slope_by_square, 0});
    return model->curvatures;
}

/* The mean of -ln p of one component. The logistic density is sech^2(u / 2) / 4. */
static double loss_of(const struct picard_model *model, const struct picard_point *point,
                      int64_t i) {
    if (!model->extended)
        return 2 * (point->means.log_cosh[i] + M_LN2);
    return point->variances[i] / 2 + model->signs[i] * point->means.log_cosh[i] +
           (model->signs[i] < 0 ? LOG_AREA_SUB_GAUSSIAN : LOG_AREA_SUPER_GAUSSIAN);
}

double picard_loss(const struct picard_model *model, const struct picard_point *point) {
    double loss = 0;
    for (int64_t i = 0; i < model->n; i++)
        loss += loss_of(model, point, i);
    return loss;
}

enum status picard_measure_fit(const struct training *training, struct picard_fit *fit) {
    struct context *cx = training->cx;
    struct trainer *trainer = training->trainer;
    const struct trained *trained = training->trained;
    int64_t n = trainer->width;
    int *pivots = context_alloc(cx, n, sizeof *pivots);
    struct picard_model model;
    struct picard_point point;
    double log_determinant, log_volume;
    fit->losses = context_doubles(cx, n);
    TRY(picard_evaluate_once(trainer, trained->model.extended, trained->signs, trained->weights,
                             &model, &point));
    memcpy(model.scratch, trained->weights, (size_t)(n * n) * sizeof(double));
    TRY(linalg_log_determinant(cx, model.scratch, n, pivots, &log_determinant));
    TRY(training_log_volume(training, &log_volume));
    fit->log_likelihood = log_volume + log_determinant - picard_loss(&model, &point);
    fit->covariance = model.host_covariance;
    for (int64_t i = 0; i < n; i++)
        fit->losses[i] = loss_of(&model, &point, i);
    return STATUS_OK;
}

enum status picard_log_likelihood(const struct training *training, double *value) {
    struct picard_fit fit;
    TRY(picard_measure_fit(training, &fit));
    *value = fit.log_likelihood / (double)training->trainer->width;
    return STATUS_OK;
}

bool picard_warn_if_far(const struct picard_model *model, const struct picard_point *point,
                        const char *cure) {
    struct algebra *algebra = model->algebra;
    picard_gradient(model, point, model->scratch);
    algebra->ops->copy(algebra, model->host_scratch, model->scratch);
    algebra->ops->copy(algebra, model->host_curvatures, picard_curvatures(model, point));
    return hessian_warn_if_far(model->trainer, model->host_curvatures, model->host_scratch, cure);
}
