/* Infomax's row of the table of solvers. */
#include "solvers/infomax/infomax.h"
#include "solvers/picard/picard.h"
#include "solvers/tanh_model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A pass moves the weights in proportion to rate x samples, so a short recording needs a higher
 * rate to get as far as EEGLAB's 1e-4 takes a usual one. The cap keeps well below the rates at
 * which real EEG blows up or gets trapped, which fall with the number of channels. */
double infomax_suitable_rate(int64_t channels, int64_t samples) {
    const double usual_rate = 1e-4, usual_samples = 150000;
    double cap = fmin(1e-3, 0.02 / (double)channels);
    double rate = fmin(cap, usual_rate * usual_samples / (double)samples);
    return fmax(1, round(rate / usual_rate)) / round(1 / usual_rate);
}

static void complete(struct options *options) {
    if (options->finish == FINISH_AUTO)
        options->finish = options->maxsteps >= LEAST_WHOLE_RUN;
}

static enum status fit_to_shape(struct context *cx, struct options *options, int64_t channels,
                                int64_t samples) {
    if (options->blocksize > samples)
        return FAIL(cx, STATUS_SCRIPT, "blocksize %" PRId64 " is more than the %" PRId64 " samples",
                    options->blocksize, samples);
    if (options->blocksize == 0)
        options->blocksize = (int64_t)fmax(2, sqrt((double)samples / 3));
    options->rate_may_fall |= options->lrate == LRATE_AUTO || options->lrate == 0;
    if (options->lrate == LRATE_AUTO)
        options->lrate = infomax_suitable_rate(channels, samples);
    if (options->lrate == 0)
        options->lrate = 0.015 / log((double)channels);
    if (options->annealstep == 0)
        options->annealstep = options->extended ? 0.98 : 0.90;
    return STATUS_OK;
}

static struct workload workload(const struct options *options) {
    struct workload own = {options->blocksize, options->extended > 0, .matrices = 20,
                           .matrices_per_part = 1};
    if (options->finish) {
        struct workload finishing = picard_solver.workload(options);
        own.matrices += finishing.matrices;
        own.matrices_per_part += finishing.matrices_per_part;
    }
    return own;
}

static enum status plan(const struct training *training) {
    struct infomax_plan planned = infomax_plan_for(training);
    return training->trainer->ops->plan_infomax(training->trainer, &planned);
}

static void describe_pass(const struct options *options, const struct pass_progress *progress,
                          char *text, size_t size) {
    snprintf(text, size, "lrate %.4e, change %.4e, angle %.1f", progress->rate, progress->change,
             progress->angle);
    tanh_model_describe_pass(options, progress, text, size);
}

static const char *describe_work(struct context *cx, const struct training_outcome *outcome) {
    return context_format(cx,
                          "%" PRId64 " blocks, %" PRId64 " sign estimates, %" PRId64 " restarts",
                          outcome->blocks, outcome->sign_estimates, outcome->restarts);
}

static const char *describe_settings(struct context *cx, const struct options *options) {
    return context_format(
        cx, "initial learning rate %g, blocks of %" PRId64 " samples, random seed %" PRId64,
        options->lrate, options->blocksize, options->seed);
}

const struct solver infomax_solver = {
    .name = "infomax",
    .title = "Infomax",
    .options = (const char *const[]){"extended", "bias", "lrate", "blocksize", "stop", "annealstep",
                                     "annealdeg", "momentum", "seed", "engine", "finish", NULL},
    .watched = {"change", "squared change in the weights", "Squared change in the weights",
                offsetof(struct pass_progress, change), "stop"},
    .complete = complete,
    .fit_to_shape = fit_to_shape,
    .workload = workload,
    .plan = plan,
    .train = infomax_train,
    .log_likelihood = picard_log_likelihood,
    .describe_pass = describe_pass,
    .describe_work = describe_work,
    .cite = tanh_model_cite,
    .describe_settings = describe_settings,
};
