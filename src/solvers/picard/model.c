#include "solvers/picard/model.h"

#include <cblas.h>
#include <math.h>

/* The least eigenvalue that a block of the Hessian approximation keeps. */
#define LEAST_CURVATURE 0.01

/* In bits per sample. Well-trained EEG has a tenth of this left or less, and EEG that has lost a
 * bit per sample has several times as much. */
#define MOST_GAIN_PER_COMPONENT 1e-3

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

/* E[psi'(u_i) u_j^2] */
static double curvature(const struct picard_model *model, const struct picard_point *point,
                        int64_t i, int64_t j) {
    double moment = point->means.slope_by_square[i * model->n + j];
    return model->extended ? point->products[j * model->n + j] + model->signs[i] * moment
                           : 2 * moment;
}

/* Of the block [a 1; 1 b]. */
static double least_eigenvalue(double a, double b) {
    return (a + b - sqrt((a - b) * (a - b) + 4)) / 2;
}

/* The approximation pairs entry (i, j) with (j, i) alone, through the block [a 1; 1 b]. */
void picard_precondition(const struct picard_model *model, const struct picard_point *point,
                         double *matrix) {
    int64_t n = model->n;
    for (int64_t i = 0; i < n; i++) {
        matrix[i * n + i] /= 1 + curvature(model, point, i, i);
        for (int64_t j = 0; j < i; j++) {
            double a = curvature(model, point, i, j), b = curvature(model, point, j, i);
            double least = least_eigenvalue(a, b);
            if (least < LEAST_CURVATURE) {
                a += LEAST_CURVATURE - least;
                b += LEAST_CURVATURE - least;
            }
            double below = matrix[i * n + j], above = matrix[j * n + i];
            matrix[i * n + j] = (b * below - above) / (a * b - 1);
            matrix[j * n + i] = (a * above - below) / (a * b - 1);
        }
    }
}

/* What a Newton step would take off the loss, in nats. Each row is divided by its diagonal entry,
 * so that a wrong scale, which mixes nothing, gains nothing. At a saddle the curvature counts by
 * its size. */
static double newton_gain(const struct picard_model *model, const struct picard_point *point,
                          const double *gradient) {
    int64_t n = model->n;
    double gain = 0;
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < i; j++) {
            double scale_i = 1 + gradient[i * n + i], scale_j = 1 + gradient[j * n + j];
            double below = gradient[i * n + j] / scale_i, above = gradient[j * n + i] / scale_j;
            double a = curvature(model, point, i, j) / scale_i;
            double b = curvature(model, point, j, i) / scale_j;
            double least = least_eigenvalue(a, b),
                   shift = fmax(fabs(least), LEAST_CURVATURE) - least;
            a += shift;
            b += shift;
            gain += (b * below * below - 2 * below * above + a * above * above) / (a * b - 1) / 2;
        }
    return gain;
}

bool picard_warn_if_far(const struct picard_model *model, const struct picard_point *point,
                        const char *cure) {
    double n = (double)model->n;
    /* Fitting n x n weights to noise alone gains about this. */
    double chance = n * n / 2 / (double)model->trainer->samples;
    double limit = fmax(n * MOST_GAIN_PER_COMPONENT, chance);
    picard_gradient(model, point, model->scratch);
    double gain = newton_gain(model, point, model->scratch) / M_LN2;
    bool far = !(gain <= limit);
    if (far)
        context_warn(
            model->trainer->cx,
            "training stopped far from an optimum, so components are still mixed: one more "
            "step would remove %.2g bits per sample, where under %.2g is sound; %s",
            gain, limit, cure);
    return far;
}
