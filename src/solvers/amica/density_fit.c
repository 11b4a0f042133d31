/* Fits a density to a histogram. Near the optimum a step is Levenberg and Marquardt's, with the
 * products of the scores for the Hessian. Far from it those overstate the curvature, and a step of
 * EM gains more. */
#include "solvers/amica/density.h"

#include <stdbool.h>
#include <stddef.h>

enum { REFIT_STEPS = 8, SEARCH_STEPS = 30 };

#define LEAST_GAIN 1e-6 /* in nats per sample, for a step to be worth taking */
#define LEAST_DAMPING 1e-4
#define FIRST_DAMPING 0.1
#define MOST_DAMPING 1e2
#define LEAST_INFORMATION 1e-4 /* damps the parameters of a term that has no samples */

/* The bounds on rho, and the upper one on beta, are AMICA's. */
static const double lowest[TERM_PARAMETERS] = {-20, -2 * GRID_SIDE, -9, 1};
static const double highest[TERM_PARAMETERS] = {INFINITY, 2 * GRID_SIDE, 2 * M_LN10, 2};

static double clamp(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

static void keep_in_bounds(struct source_density *density, int terms) {
    double total = 0;
    for (int j = 0; j < terms; j++) {
        double *term = density->terms[j];
        for (int kind = 0; kind < TERM_PARAMETERS; kind++)
            term[kind] = clamp(term[kind], lowest[kind], highest[kind]);
        total += exp(term[LOG_ALPHA]);
    }
    for (int j = 0; j < terms; j++)
        density->terms[j][LOG_ALPHA] -= log(total);
}

static bool presses_on_bound(const struct source_density *density, int parameter, double gradient) {
    int kind = parameter % TERM_PARAMETERS;
    double value = density->terms[parameter / TERM_PARAMETERS][kind];
    return gradient < 0 ? value <= lowest[kind] : value >= highest[kind];
}

/* Solves for the damped step by Cholesky's method, and returns the gain that it promises. */
static double solve(const struct source_density *density, int size,
                    const struct density_derivatives *at, double *step) {
    double factor[MOST_PARAMETERS][MOST_PARAMETERS], gain = 0;
    bool held[MOST_PARAMETERS];
    for (int p = 0; p < size; p++) {
        held[p] = presses_on_bound(density, p, at->gradient[p]);
        step[p] = held[p] ? 0 : at->gradient[p];
        for (int q = 0; q <= p; q++) {
            double entry = held[p] || held[q] ? 0 : at->information[p][q];
            if (q == p)
                entry += density->damping * (entry + LEAST_INFORMATION);
            for (int k = 0; k < q; k++)
                entry -= factor[p][k] * factor[q][k];
            factor[p][q] = q == p ? sqrt(entry) : entry / factor[q][q];
            step[p] = q == p ? step[p] / factor[p][p] : step[p] - factor[p][q] * step[q];
        }
        gain += step[p] * step[p] / 2;
    }
    for (int p = size; p-- > 0;) {
        for (int q = p + 1; q < size; q++)
            step[p] -= factor[q][p] * step[q];
        step[p] /= factor[p][p];
    }
    return gain;
}

static double take_damped_step(struct source_density *density, int terms,
                               const struct density_derivatives *at) {
    double step[MOST_PARAMETERS] = {0}, gain = solve(density, terms * TERM_PARAMETERS, at, step);
    for (int j = 0; j < terms; j++) {
        double *term = density->terms[j], width = exp(-term[LOG_BETA]);
        for (int kind = 0; kind < TERM_PARAMETERS; kind++)
            term[kind] += clamp(step[j * TERM_PARAMETERS + kind], -1, 1) * (kind == MU ? width : 1);
    }
    keep_in_bounds(density, terms);
    return gain;
}

/* For alpha and beta alone, whose sums follow from the gradient. Returns the least gain. */
static double take_em_step(struct source_density *density, int terms,
                           const struct density_derivatives *at) {
    double gain = 0;
    for (int j = 0; j < terms; j++) {
        double *term = density->terms[j], rho = term[RHO];
        const double *gradient = &at->gradient[(size_t)j * TERM_PARAMETERS];
        double share = fmax(exp(term[LOG_ALPHA]) + gradient[LOG_ALPHA], exp(lowest[LOG_ALPHA]));
        double spread = fmax(share - gradient[LOG_BETA], 1e-3 * share); /* of z rho |y|^rho */
        double rise = clamp(log(share / spread) / rho, lowest[LOG_BETA] - term[LOG_BETA],
                            highest[LOG_BETA] - term[LOG_BETA]);
        gain += share * (log(share) - term[LOG_ALPHA] + rise) - gradient[LOG_ALPHA] -
                spread * expm1(rho * rise) / rho;
        term[LOG_ALPHA] = log(share);
        term[LOG_BETA] += rise;
    }
    keep_in_bounds(density, terms);
    return gain;
}

static void fit(struct source_density *density, const struct fit_target *target, int most_steps,
                struct loss_table *loss) {
    struct density_derivatives derivatives[2];
    struct loss_table trial_loss;
    int here = 0;
    density_evaluate(density, target, loss, &derivatives[here]);
    for (int steps = 0; steps < most_steps; steps++) {
        struct source_density by_em = *density, damped = *density;
        double sure = take_em_step(&by_em, target->terms, &derivatives[here]);
        double promised = take_damped_step(&damped, target->terms, &derivatives[here]);
        if (!(fmax(sure, promised) > LEAST_GAIN)) {
            density->damping = fmax(density->damping / 3, LEAST_DAMPING);
            return;
        }
        const struct source_density *trial = promised >= sure ? &damped : &by_em;
        density_evaluate(trial, target, &trial_loss, &derivatives[1 - here]);
        bool better = trial_loss.mean < loss->mean;
        if (better) {
            *density = *trial;
            *loss = trial_loss;
            here = 1 - here;
        }
        density->damping =
            clamp(density->damping * (better ? 1.0 / 3 : 5), LEAST_DAMPING, MOST_DAMPING);
    }
}

void density_refit(struct source_density *density, const struct fit_target *target,
                   struct loss_table *loss) {
    fit(density, target, REFIT_STEPS, loss);
}

/* Terms within each other suit a peak with heavy tails, and terms side by side suit several modes.
 * A sinusoid needs a narrow term at each end; from other shapes its fit can stop with only one. */
enum shape { NESTED, SIDE_BY_SIDE, EDGED, SHAPES };

/* Of the samples that a term starts on: where their middle is and how many lie to each side of it,
 * both as shares. */
struct stretch {
    double middle, reach;
};

static struct stretch starting_stretch(enum shape shape, int term, int terms) {
    double place = (term + 0.5) / terms;
    if (shape == NESTED)
        return (struct stretch){0.5, 0.5 - pow(0.5, 1 + place + 6 * place * place)};
    if (shape == SIDE_BY_SIDE || terms < 3)
        return (struct stretch){place, 0.4 / terms};
    if (term == 0 || term == terms - 1)
        return (struct stretch){term == 0 ? 0.07 : 0.93, 0.05};
    return (struct stretch){(term - 0.5) / (terms - 2), 0.3 / (terms - 2)};
}

static struct source_density starting_density(enum shape shape, const struct fit_target *target) {
    const struct histogram *histogram = target->histogram;
    struct source_density density = {.damping = FIRST_DAMPING};
    for (int j = 0; j < target->terms; j++) {
        struct stretch stretch = starting_stretch(shape, j, target->terms);
        double low = histogram_quantile(histogram, stretch.middle - stretch.reach);
        double high = histogram_quantile(histogram, stretch.middle + stretch.reach);
        double *term = density.terms[j];
        term[LOG_ALPHA] = shape == NESTED ? -0.5 * j : log(stretch.reach);
        term[MU] = histogram_quantile(histogram, stretch.middle);
        term[LOG_BETA] = -log((high - low) / 2); /* its bound catches a width of zero */
        term[RHO] = 1.5;
    }
    keep_in_bounds(&density, target->terms);
    return density;
}

void density_search(struct source_density *density, const struct fit_target *target, double margin,
                    struct loss_table *loss) {
    for (enum shape shape = 0; shape < SHAPES; shape++) {
        struct source_density trial = starting_density(shape, target);
        struct loss_table trial_loss;
        fit(&trial, target, SEARCH_STEPS, &trial_loss);
        if (trial_loss.mean < loss->mean - margin) {
            *density = trial;
            *loss = trial_loss;
        }
    }
}
