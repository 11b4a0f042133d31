#include "solvers/picard/model.h"

#include "base/linalg.h"
#include "solvers/hessian.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* ln of the integrals of exp(-u^2 / 2) / cosh u and of exp(-u^2 / 2) cosh u. */
#define LOG_AREA_SUPER_GAUSSIAN 0.619540461179
#define LOG_AREA_SUB_GAUSSIAN 1.4189385332046727

static void divide(double *values, int64_t count, int64_t samples) {
    for (int64_t k = 0; k < count; k++)
        values[k] /= (double)samples;
}

enum status picard_model_start(struct context *cx, struct trainer *trainer, bool extended,
                               double *signs, struct picard_model *model) {
    int64_t n = trainer->width;
    *model = (struct picard_model){.trainer = trainer, .n = n, .extended = extended};
    model->signs = signs;
    model->covariance = context_doubles(cx, n * n);
    model->scratch = context_doubles(cx, n * n);
    model->curvatures = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(trainer->ops->scatter(trainer, model->covariance));
    divide(model->covariance, n * n, trainer->samples);
    return STATUS_OK;
}

void picard_point_alloc(struct context *cx, int64_t n, struct picard_point *point) {
    point->weights = context_doubles(cx, n * n);
    point->products = context_doubles(cx, n * n);
    point->means = (struct density_sums){context_doubles(cx, n * n), context_doubles(cx, n * n),
                                         context_doubles(cx, n), context_doubles(cx, n)};
}

enum status picard_evaluate(const struct picard_model *model, struct picard_point *point) {
    struct trainer *trainer = model->trainer;
    int64_t n = model->n;
    for (int64_t k = 0; k < n * n; k++)
        model->scratch[k] = (model->extended ? 1 : 0.5) * point->weights[k];
    TRY(trainer->ops->density(trainer, model->scratch, &point->means));
    divide(point->means.tanh_by_value, n * n, trainer->samples);
    divide(point->means.slope_by_square, n * n, trainer->samples);
    divide(point->means.log_cosh, n, trainer->samples);
    divide(point->means.slope, n, trainer->samples);
    if (model->extended) {
        int size = (int)n;
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, point->weights,
                    size, model->covariance, size, 0, model->scratch, size);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size, size, size, 1, model->scratch,
                    size, point->weights, size, 0, point->products, size);
    }
    return STATUS_OK;
}

bool picard_choose_signs(const struct picard_model *model, const struct picard_point *point) {
    bool changed = false;
    for (int64_t i = 0, diagonal = 0; i < model->n; i++, diagonal += model->n + 1) {
        double stability = point->means.slope[i] * point->products[diagonal] -
                           point->means.tanh_by_value[diagonal];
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
    for (int64_t i = 0, diagonal = 0; i < model->n; i++, diagonal += model->n + 1) {
        double log_cosh = to->means.log_cosh[i] - from->means.log_cosh[i];
        double square = to->products[diagonal] - from->products[diagonal];
        rise += model->extended ? square / 2 + model->signs[i] * log_cosh : 2 * log_cosh;
    }
    return rise;
}

void picard_gradient(const struct picard_model *model, const struct picard_point *point,
                     double *gradient) {
    for (int64_t i = 0, k = 0; i < model->n; i++)
        for (int64_t j = 0; j < model->n; j++, k++) {
            double moment = point->means.tanh_by_value[k];
            gradient[k] =
                (model->extended ? point->products[k] + model->signs[i] * moment : 2 * moment) -
                (i == j);
        }
}

const double *picard_curvatures(const struct picard_model *model,
                                const struct picard_point *point) {
    for (int64_t i = 0, k = 0; i < model->n; i++)
        for (int64_t j = 0; j < model->n; j++, k++) {
            double moment = point->means.slope_by_square[k];
            model->curvatures[k] =
                model->extended ? point->products[j * model->n + j] + model->signs[i] * moment
                                : 2 * moment;
        }
    return model->curvatures;
}

double picard_extended_loss(const struct picard_model *model, const struct picard_point *point) {
    double loss = 0;
    for (int64_t i = 0; i < model->n; i++)
        loss += point->products[i * model->n + i] / 2 + model->signs[i] * point->means.log_cosh[i] +
                (model->signs[i] < 0 ? LOG_AREA_SUB_GAUSSIAN : LOG_AREA_SUPER_GAUSSIAN);
    return loss;
}

/* The logistic density is sech^2(u / 2) / 4. */
static double logistic_loss(const struct picard_model *model, const struct picard_point *point) {
    double loss = 0;
    for (int64_t i = 0; i < model->n; i++)
        loss += 2 * (point->means.log_cosh[i] + M_LN2);
    return loss;
}

enum status picard_log_likelihood(const struct training *training, double *value) {
    struct context *cx = training->cx;
    struct trainer *trainer = training->trainer;
    const struct trained *trained = training->trained;
    int64_t n = trainer->width;
    int *pivots = context_alloc(cx, n, sizeof *pivots);
    struct picard_model model;
    struct picard_point point;
    double log_determinant, log_volume;
    TRY(trainer->ops->plan_density(trainer));
    picard_point_alloc(cx, n, &point);
    TRY(picard_model_start(cx, trainer, trained->model.extended, trained->signs, &model));
    memcpy(point.weights, trained->weights, (size_t)(n * n) * sizeof(double));
    TRY(picard_evaluate(&model, &point));
    TRY(linalg_log_determinant(cx, point.weights, n, pivots, &log_determinant));
    TRY(training_log_volume(training, &log_volume));
    double loss = (model.extended ? picard_extended_loss : logistic_loss)(&model, &point);
    *value = (log_volume + log_determinant - loss) / (double)n;
    return STATUS_OK;
}

bool picard_warn_if_far(const struct picard_model *model, const struct picard_point *point,
                        const char *cure) {
    picard_gradient(model, point, model->scratch);
    return hessian_warn_if_far(model->trainer, picard_curvatures(model, point), model->scratch,
                               cure);
}
