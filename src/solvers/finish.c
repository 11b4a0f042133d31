#include "solvers/finish.h"

#include "base/linalg.h"
#include "solvers/picard/hidden_sources.h"
#include "solvers/picard/picard.h"
#include "solvers/sub_gaussian.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define SAME_COMPONENT 0.95 /* a correlation */
enum { MOST_ITERATIONS = 1000 };

/* A training by Picard that follows another on the same trainer. */
struct sequel {
    struct options options;
    struct hooks no_hooks;
    struct training_outcome outcome;
    struct trained trained;
    struct training training;
};

/* Its warnings are dropped, since its result may be too. */
static enum status go_on(const struct training *first, int64_t extended, const double *start,
                         struct sequel *sequel) {
    *sequel = (struct sequel){.options = *first->options, .training = *first};
    sequel->options.algorithm = solver_index(&picard_solver);
    sequel->options.extended = extended;
    sequel->options.logisticfirst = false;
    sequel->options.maxsteps = MOST_ITERATIONS;
    picard_solver.complete(&sequel->options);
    struct training *training = &sequel->training;
    training->options = &sequel->options;
    training->hooks = &sequel->no_hooks;
    training->start = start;
    training->outcome = &sequel->outcome;
    training->trained = &sequel->trained;
    TRY(picard_solver.plan(training));

    struct messages *messages = &first->cx->messages;
    const struct listener listener = messages->listener;
    struct warning *warnings = messages->warnings;
    messages->listener = (struct listener){0};
    messages->warnings = NULL;
    enum status status = picard_solver.train(training);
    messages->listener = listener;
    messages->warnings = warnings;
    return status;
}

/* The components of one result, each with a variance of 1. */
struct components {
    double *weights, *patterns; /* a row for each: its weights, and those times the covariance */
    double *losses;             /* rising; the less Gaussian a component, the lower */
};

static enum status standardise(const struct training *training, const struct picard_fit *fit,
                               struct components *components) {
    struct context *cx = training->cx;
    int64_t n = training->trainer->width;
    double *weights = context_doubles(cx, n * n), *patterns = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    *components = (struct components){weights, patterns, fit->losses};
    memcpy(weights, training->trained->weights, (size_t)(n * n) * sizeof *weights);
    linalg_share_product(cx, patterns, weights, fit->covariance, n, n, n);
    for (int64_t i = 0; i < n; i++) {
        double deviation = sqrt(cblas_ddot((int)n, weights + i * n, 1, patterns + i * n, 1));
        cblas_dscal((int)n, 1 / deviation, weights + i * n, 1);
        cblas_dscal((int)n, 1 / deviation, patterns + i * n, 1);
        components->losses[i] -= log(deviation);
    }
    linalg_sort_ascending(components->losses, n);
    return STATUS_OK;
}

/* A mixture is more Gaussian than its sources. So where Picard has parted sources, no component is
 * the worse for it, and only the weights of those that changed can have gained by chance. Where it
 * has found another compromise among sources that are not independent, some components pay for the
 * others, and this gives 0. They are compared by rank, since those that changed have no partners.
 */
static int64_t count_unmixed(const struct components *before, const struct components *after,
                             int64_t n, double chance_each) {
    double paid = 0;
    int64_t changed = 0;
    for (int64_t i = 0; i < n; i++)
        paid += fmax(after->losses[i] - before->losses[i], 0);
    for (int64_t i = 0; i < n && paid < chance_each; i++) {
        double best = 0;
        for (int64_t step = 0; step < n && best <= SAME_COMPONENT; step++)
            best = fabs(cblas_ddot((int)n, before->patterns + i * n, 1,
                                   after->weights + (i + step) % n * n, 1));
        changed += best <= SAME_COMPONENT;
    }
    return changed;
}

/* Fitting a weight to independent samples of noise gains 1 / 2N, and a component has n weights. */
static enum status weigh_gain(const struct training *first, const struct training *second,
                              struct finish *finish) {
    int64_t n = first->trainer->width;
    double chance_each = (double)n / 2 / (double)first->trainer->samples;
    struct picard_fit fits[2];
    struct components before, after;
    TRY(picard_measure_fit(first, &fits[0]));
    TRY(picard_measure_fit(second, &fits[1]));
    finish->gain = fits[1].log_likelihood - fits[0].log_likelihood;
    finish->chance = (double)n * chance_each;
    if (finish->gain > finish->chance)
        return STATUS_OK;
    TRY(standardise(first, &fits[0], &before));
    TRY(standardise(second, &fits[1], &after));
    finish->changed = count_unmixed(&before, &after, n, chance_each);
    if (finish->changed > 0)
        finish->chance = (double)finish->changed * chance_each;
    return STATUS_OK;
}

static void log_account(struct context *cx, struct finish finish) {
    const char *account = finish_account(cx, &finish);
    if (account)
        context_log(cx, "%s", account);
}

enum status finish_with_picard(const struct training *training) {
    struct training_outcome *outcome = training->outcome;
    struct finish *finish = &outcome->finish;
    struct sequel sequel;
    TRY(go_on(training, training->options->extended, training->trained->weights, &sequel));
    *finish = (struct finish){
        .was_tried = true,
        .iterations = sequel.outcome.passes,
        .converged = sequel.outcome.converged,
    };
    TRY(weigh_gain(training, &sequel.training, finish));
    finish->was_taken = finish->gain > finish->chance;
    if (finish->was_taken)
        *training->trained = sequel.trained;
    log_account(training->cx, *finish);
    return STATUS_OK;
}

static enum status extend(const struct training *training) {
    struct training_outcome *outcome = training->outcome;
    struct sequel sequel;
    TRY(hidden_sources_uncover(training->trainer, training->trained->weights));
    TRY(go_on(training, 1, training->trained->weights, &sequel));
    *training->trained = sequel.trained;
    outcome->finish.was_extended = true;
    outcome->finish.extended_iterations = sequel.outcome.passes;
    context_note(training->cx, "the data hold sub-Gaussian sources, such as mains hum, so training "
                               "went on under the extended rule; 'extended 0' prevents that");
    if (!sequel.outcome.converged)
        context_warn(training->cx, "training under the extended rule did not converge, so some "
                                   "components may be mixed; use 'extended 1' from the start");
    return STATUS_OK;
}

/* Until training has converged, a sub-Gaussian source may be on its way to a row that has the sign
 * for it. The logistic rule has no such row. */
enum status finish_sub_gaussian_sources(const struct training *training) {
    const struct options *options = training->options;
    struct training_outcome *outcome = training->outcome;
    struct unseparated_source source;
    if (!training->trained->model.signs_are_fixed ||
        (options->extended != 0 && !training_has_arrived(outcome)))
        return STATUS_OK;
    TRY(sub_gaussian_find(training->trainer, training->trained, &source));
    if (source.was_found && options->may_extend)
        return extend(training);
    outcome->unseparated = source;
    return STATUS_OK;
}

const char *finish_account(struct context *cx, const struct finish *finish) {
    const char *few = finish->changed > 0
                          ? context_format(cx, " in the %" PRId64 " component%s that it changed",
                                           finish->changed, finish->changed > 1 ? "s" : "")
                          : "";
    const char *checked =
        finish->was_tried && few
            ? context_format(cx,
                             "Picard went on from Infomax's weights for %" PRId64
                             " iterations and raised the log-likelihood by %.2g nats per sample, "
                             "%s than the %.2g expected by chance%s, so %s result was kept.",
                             finish->iterations, finish->gain,
                             finish->was_taken ? "more" : "no more", finish->chance, few,
                             finish->was_taken ? "Picard's" : "Infomax's")
            : NULL;
    if (!finish->was_extended)
        return checked;
    return context_format(cx,
                          "%s%sThe logistic rule had left sub-Gaussian sources mixed, so Picard "
                          "then took %" PRId64 " iterations under the extended rule.",
                          checked ? checked : "", checked ? " " : "", finish->extended_iterations);
}
