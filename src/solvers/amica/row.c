/* AMICA's row of the table of solvers. */
#include "solvers/amica/amica.h"
#include "solvers/amica/summary.h"

#include <inttypes.h>
#include <stdio.h>

static void complete(struct options *options) {
    if (options->tolerance == 0)
        options->tolerance = 1e-5;
}

static struct workload workload(const struct options *options) {
    (void)options;
    return (struct workload){
        .matrices = 75, .matrices_per_part = 7, .component_bytes = 170 << 10, .sample_bytes = 18};
}

/* Its first stage is Picard's. */
static enum status plan(const struct training *training) {
    TRY(training->trainer->ops->plan_density(training->trainer));
    return training->trainer->ops->plan_amica(training->trainer);
}

static void describe_pass(const struct options *options, const struct pass_progress *progress,
                          char *text, size_t size) {
    (void)options;
    snprintf(text, size, "step %.3g, gradient %.2e, log-likelihood %.6f", progress->rate,
             progress->gradient, progress->log_likelihood);
}

static const char *cite(struct context *cx, const struct options *options) {
    (void)cx, (void)options;
    return "the AMICA model (Palmer, Kreutz-Delgado & Makeig, 2012) with the Picard solver (Ablin, "
           "Cardoso & Gramfort, 2018)";
}

static const char *describe_settings(struct context *cx, const struct options *options) {
    const char *rejection =
        options->numrej
            ? context_format(cx,
                             ", samples over %g standard deviations below the mean log-likelihood "
                             "rejected in up to %" PRId64 " round%s",
                             options->rejsig, options->numrej, options->numrej == 1 ? "" : "s")
            : "";
    return rejection
               ? context_format(cx, "one model, %" PRId64 " mixture term%s%s", options->mixtures,
                                options->mixtures == 1 ? "" : "s", rejection)
               : NULL;
}

const struct solver amica_solver = {
    .name = "amica",
    .title = "AMICA",
    .options = (const char *const[]){"tolerance", "mixtures", "numrej", "rejsig", NULL},
    .watched = {"gain", "gain in log-likelihood over ten passes",
                "Gain in log-likelihood over ten passes", offsetof(struct pass_progress, gain),
                "tolerance"},
    .complete = complete,
    .workload = workload,
    .plan = plan,
    .train = amica_train,
    .log_likelihood = amica_log_likelihood,
    .publish = amica_publish,
    .describe_pass = describe_pass,
    .cite = cite,
    .describe_settings = describe_settings,
};
