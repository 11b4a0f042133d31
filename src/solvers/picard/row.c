/* Picard's row of the table of solvers. */
#include "solvers/picard/picard.h"
#include "solvers/tanh_model.h"

#include <stdio.h>

static void complete(struct options *options) {
    if (options->tolerance == 0 && options->precision != PRECISION_AUTO)
        options->tolerance = options->precision == PRECISION_MIXED ? 1e-5 : 1e-7;
}

static struct workload workload(const struct options *options) {
    (void)options;
    return (struct workload){.matrices = 60, .matrices_per_part = 5};
}

static enum status plan(const struct training *training) {
    return training->trainer->ops->plan_density(training->trainer);
}

static void describe_pass(const struct options *options, const struct pass_progress *progress,
                          char *text, size_t size) {
    snprintf(text, size, "step %.3g, gradient %.4e", progress->rate, progress->gradient);
    tanh_model_describe_pass(options, progress, text, size);
}

static const char *cite(struct context *cx, const struct options *options) {
    return context_format(cx, "%s with the Picard solver (Ablin, Cardoso & Gramfort, 2018)",
                          tanh_model_cite(cx, options));
}

static const char *describe_settings(struct context *cx, const struct options *options) {
    (void)cx, (void)options;
    return "non-orthogonal";
}

const struct solver picard_solver = {
    .name = "picard",
    .title = "Picard",
    .options = (const char *const[]){"extended", "tolerance", NULL},
    .watched = {"gradient", "largest entry of the relative gradient",
                "Largest entry of the gradient", offsetof(struct pass_progress, gradient),
                "tolerance"},
    .complete = complete,
    .workload = workload,
    .plan = plan,
    .train = picard_train,
    .log_likelihood = picard_log_likelihood,
    .is_logistic_first = true,
    .describe_pass = describe_pass,
    .cite = cite,
    .describe_settings = describe_settings,
};
