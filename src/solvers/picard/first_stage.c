#include "solvers/picard/first_stage.h"

#include "solvers/picard/hidden_sources.h"
#include "solvers/picard/search.h"

#include <inttypes.h>

static enum status descend(const struct training *training, struct picard_search *search) {
    struct context *cx = training->cx;
    struct trainer *trainer = training->trainer;
    struct pass_progress progress = {.rate = 1};
    TRY(picard_place(search, training->start));
    while (search->largest >= FIRST_STAGE_GRADIENT && progress.rate > 0 &&
           progress.pass < training->options->maxsteps) {
        TRY(context_check_stop(cx));
        TRY(picard_iterate(search, &progress));
        progress.pass++;
    }
    context_log(cx, "The logistic stage took %" PRId64 " iterations of Picard", progress.pass);
    return progress.pass > 0 ? hidden_sources_uncover(trainer, search->weights) : STATUS_OK;
}

enum status first_stage_run(const struct training *training, const double **start) {
    struct trainer *trainer = training->trainer;
    *start = training->start;
    if (!first_stage_applies(training->options))
        return STATUS_OK;
    struct picard_search search;
    TRY(picard_start(training, 0, context_doubles(training->cx, trainer->width), &search));
    picard_call_helpers(&search);
    enum status status = descend(training, &search);
    picard_dismiss_helpers(&search);
    *start = search.weights;
    return status;
}
