#include "api/ensemble_run.h"

#include "base/linalg.h"
#include "solvers/solver.h"

#include <math.h>

struct run_identity ensemble_run_identity(const struct options *options, int64_t index) {
    bool is_bootstrap = index >= options->starts;
    return (struct run_identity){(uint64_t)options->seed, is_bootstrap,
                                 index + 1 - (is_bootstrap ? options->starts : 0)};
}

static struct options options_of_run(const struct options *asked, int64_t index) {
    struct options options = *asked;
    options.workload.shares_card = true;
    if (index > 0) {
        options.seed = variation_seed(ensemble_run_identity(asked, index));
        options.logisticfirst = true;
        options.start = (struct start){0};
    }
    return options;
}

static enum status rotate_start(const struct run_plan *plan, struct run_identity identity,
                                struct training *training) {
    const struct training_space *space = &plan->prepared->space;
    int64_t n = space->components;
    double *rotation = context_doubles(training->cx, n * n);
    double *start = context_doubles(training->cx, n * n);
    if (training->cx->arena.exhausted)
        return FAIL_MEMORY(training->cx);
    variation_rotation(identity, n, rotation);
    linalg_multiply(start, rotation, space->start, n, n, n);
    training->start = start;
    return STATUS_OK;
}

static enum status draw_samples(const struct run_plan *plan, struct run_identity identity,
                                struct trainer *trainer) {
    int64_t *drawn = context_alloc(trainer->cx, trainer->samples, sizeof *drawn);
    if (!drawn)
        return FAIL_MEMORY(trainer->cx);
    variation_draw(identity, plan->pieces, drawn);
    return trainer->ops->resample(trainer, drawn);
}

static enum status set_out(const struct run_plan *plan, int64_t index, struct training *training) {
    struct run_identity identity = ensemble_run_identity(plan->options, index);
    if (index > 0)
        TRY(rotate_start(plan, identity, training));
    if (identity.is_bootstrap)
        TRY(draw_samples(plan, identity, training->trainer));
    return solver_of(plan->options)->plan(training);
}

static enum status train(const struct run_plan *plan, struct training *training,
                         struct ensemble_run *run) {
    const struct solver *solver = solver_of(plan->options);
    int64_t n = training->trainer->width;
    TRY(set_out(plan, run->index, training));
    TRY(solver->train(training));
    for (int64_t k = 0; k < n * n; k++)
        if (!isfinite(run->trained.weights[k]))
            return FAIL(&run->cx, STATUS_CONVERGENCE,
                        "training ended on weights that are not finite");
    bool has_rivals = run->index < plan->options->starts && plan->options->starts > 1;
    return has_rivals ? solver->log_likelihood(training, &run->log_likelihood) : STATUS_OK;
}

enum status ensemble_run_train(const struct run_plan *plan, const struct dataset *dataset,
                               const struct hooks *hooks, struct ensemble_run *run) {
    const struct options options = options_of_run(plan->options, run->index);
    struct training training = {
        &run->cx,
        &options,
        hooks,
        .start = plan->usual_start,
        .outcome = &run->outcome,
        .trained = &run->trained,
    };
    TRY(dataset->ops->open_trainer(dataset, &run->cx, &options, &training.trainer));
    enum status status = train(plan, &training, run);
    training.trainer->ops->close(training.trainer);
    return status;
}

enum status ensemble_run_measure(struct context *cx, const struct run_plan *plan, int64_t *bytes) {
    const struct dataset *dataset = plan->prepared->dataset;
    int64_t last = options_runs(plan->options) - 1;
    const struct options options = options_of_run(plan->options, last);
    struct training training = {cx, .options = &options};
    TRY(dataset->ops->open_trainer(dataset, cx, &options, &training.trainer));
    enum status status = set_out(plan, last, &training);
    if (status == STATUS_OK)
        status = training_peak_device_bytes(&training, bytes);
    training.trainer->ops->close(training.trainer);
    return status;
}
