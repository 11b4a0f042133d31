#include "solvers/finish.h"

#include "solvers/picard/hidden_sources.h"
#include "solvers/picard/picard.h"
#include "solvers/sub_gaussian.h"

#include <inttypes.h>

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

static enum status measure_gain(const struct training *first, const struct sequel *sequel,
                                double *gain) {
    double before, after;
    TRY(picard_solver.log_likelihood(first, &before));
    TRY(picard_solver.log_likelihood(&sequel->training, &after));
    *gain = (after - before) * (double)first->trainer->width;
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
    double n = (double)training->trainer->width;
    struct sequel sequel;
    TRY(go_on(training, training->options->extended, training->trained->weights, &sequel));
    *finish = (struct finish){
        .was_tried = true,
        .iterations = sequel.outcome.passes,
        .converged = sequel.outcome.converged,
        /* What fitting n x n weights to independent samples of noise gains. */
        .chance = n * n / 2 / (double)training->trainer->samples,
    };
    TRY(measure_gain(training, &sequel, &finish->gain));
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
    const char *checked =
        finish->was_tried
            ? context_format(cx,
                             "Picard went on from Infomax's weights for %" PRId64
                             " iterations and raised the log-likelihood by %.2g nats per sample, "
                             "%s than the %.2g expected by chance, so %s result was kept.",
                             finish->iterations, finish->gain,
                             finish->was_taken ? "more" : "no more", finish->chance,
                             finish->was_taken ? "Picard's" : "Infomax's")
            : NULL;
    if (!finish->was_extended)
        return checked;
    return context_format(cx,
                          "%s%sThe logistic rule had left sub-Gaussian sources mixed, so Picard "
                          "then took %" PRId64 " iterations under the extended rule.",
                          checked ? checked : "", checked ? " " : "", finish->extended_iterations);
}
