#include "solvers/picard/first_stage.h"

#include "solvers/picard/hidden_sources.h"
#include "solvers/picard/picard.h"

#include <inttypes.h>

enum status first_stage_run(const struct training *training, const double **start) {
    struct context *cx = training->cx;
    struct trainer *trainer = training->trainer;
    const struct options *options = training->options;
    *start = training->start;
    if (!first_stage_applies(options))
        return STATUS_OK;
    struct picard_search search;
    struct pass_progress progress = {.rate = 1};
    TRY(trainer->ops->plan_density(trainer));
    TRY(picard_start(trainer, 0, options->precision, context_doubles(cx, trainer->width), &search));
    TRY(picard_place(&search, *start));
    progress.gradient = largest_entry(search.gradient, trainer->width);
    while (progress.gradient >= FIRST_STAGE_GRADIENT && progress.rate > 0 &&
           progress.pass < options->maxsteps) {
        TRY(context_check_stop(cx));
        TRY(picard_iterate(&search, &progress));
        progress.pass++;
    }
    context_log(cx, "The logistic stage took %" PRId64 " iterations of Picard", progress.pass);
    *start = search.here.weights;
    return progress.pass > 0 ? hidden_sources_uncover(trainer, search.here.weights) : STATUS_OK;
}
