#include "solvers/hessian.h"

#include "solvers/hessian_block.h"

#include <math.h>

/* In bits per sample. Well-trained EEG has a tenth of this left or less, and EEG that has lost a
 * bit per sample has several times as much. */
#define MOST_GAIN_PER_COMPONENT 1e-3

/* Each row is divided by its diagonal entry, so that a wrong scale, which mixes nothing, gains
 * nothing. At a saddle the curvature counts by its size. */
double hessian_newton_gain(const double *curvatures, const double *gradient, int64_t n) {
    double gain = 0;
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < i; j++) {
            double scale_i = 1 + gradient[i * n + i], scale_j = 1 + gradient[j * n + j];
            double below = gradient[i * n + j] / scale_i, above = gradient[j * n + i] / scale_j;
            double a = curvatures[i * n + j] / scale_i, b = curvatures[j * n + i] / scale_j;
            double least = hessian_least_eigenvalue(a, b),
                   shift = fmax(fabs(least), LEAST_CURVATURE) - least;
            a += shift;
            b += shift;
            gain += (b * below * below - 2 * below * above + a * above * above) / (a * b - 1) / 2;
        }
    return gain;
}

bool hessian_warn_if_far(const struct trainer *trainer, const double *curvatures,
                         const double *gradient, const char *cure) {
    double n = (double)trainer->width;
    /* Fitting n x n weights to noise alone gains about this. */
    double chance = n * n / 2 / (double)trainer->samples;
    double limit = fmax(n * MOST_GAIN_PER_COMPONENT, chance);
    double gain = hessian_newton_gain(curvatures, gradient, trainer->width) / M_LN2;
    bool far = !(gain <= limit);
    if (far)
        context_warn(
            trainer->cx,
            "training stopped far from an optimum, so components are still mixed: one more "
            "step would remove %.2g bits per sample, where under %.2g is sound; %s",
            gain, limit, cure);
    return far;
}
