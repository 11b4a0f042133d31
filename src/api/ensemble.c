/* Each trainer's thread takes the next run that nobody has. The calling thread is one of them, and
 * between its own passes it shows the caller what all have finished. */
#include "api/ensemble.h"

#include "api/call.h"
#include "api/cards.h"
#include "api/ensemble_run.h"
#include "base/counts.h"
#include "base/os/process.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In nats per sample and component. A start that gains less has found the usual one's optimum. */
#define LEAST_GAIN 1e-9

#define PAUSE_SECONDS 1e-3

enum { NO_RUN = -1 };
enum ending { NOT_ENDED, ENDED_CONVERGED, ENDED_UNCONVERGED, ENDED_FAILED };

/* Checkpoints hold this as it is. */
struct run_record {
    int64_t ending, passes;
    double log_likelihood;
};

struct ensemble {
    const struct training *training;
    struct run_plan plan;
    struct cards cards;
    int64_t runs, matrix_values;
    int threads_each;
    pthread_t caller;
    _Atomic bool has_failed;

    pthread_mutex_t lock; /* for all below */
    struct run_record *records;
    double *weights; /* of each bootstrap */
    int64_t *queue, queued, taken, running;
    int64_t *ended, ended_count, shown_count; /* runs of this call, in the order that they ended */
    struct training_outcome tally;            /* has a pass for each run that was shown */
    struct ensemble_run *best;                /* of the starts of this call */
    enum status status;
    char failure[MESSAGE_BYTES];
};

static void release_run(struct ensemble_run *run) {
    if (run)
        context_release(&run->cx);
    free(run);
}

static void fail(struct ensemble *ensemble, enum status status, const char *failure) {
    if (!ensemble->has_failed) {
        ensemble->status = status;
        snprintf(ensemble->failure, sizeof ensemble->failure, "%s", failure);
    }
    ensemble->has_failed = true;
}

static bool must_stop(void *user) {
    const struct ensemble *ensemble = user;
    return ensemble->has_failed || context_must_stop(ensemble->training->cx);
}

/* An order without ties, so that the best is the same whichever ends first. */
static bool is_better_start(const struct ensemble *ensemble, int64_t one, int64_t other) {
    double scores[2];
    for (int k = 0; k < 2; k++) {
        int64_t index = k ? other : one;
        const struct run_record *record = &ensemble->records[index];
        scores[k] = record->ending == NOT_ENDED || isnan(record->log_likelihood)
                        ? -INFINITY
                        : record->log_likelihood + (index == 0 ? LEAST_GAIN : 0);
    }
    return scores[0] != scores[1] ? scores[0] > scores[1] : one < other;
}

static int64_t best_start(const struct ensemble *ensemble) {
    int64_t best = 0;
    for (int64_t index = 1; index < ensemble->plan.options->starts; index++)
        best = is_better_start(ensemble, index, best) ? index : best;
    return best;
}

/* Takes the run over. Only the usual start must succeed: a draw may lack a channel's only signal.
 */
static void record_run(struct ensemble *ensemble, struct ensemble_run *run, enum status status) {
    int64_t index = run->index, bootstrap = index - ensemble->plan.options->starts;
    struct run_record *record = &ensemble->records[index];
    if (status != STATUS_OK && (status != STATUS_CONVERGENCE || index == 0)) {
        fail(ensemble, status, run->cx.messages.failure);
        release_run(run);
        return;
    }
    if (record->ending == NOT_ENDED)
        ensemble->ended[ensemble->ended_count++] = index;
    *record = (struct run_record){ENDED_FAILED, run->outcome.passes, NAN};
    if (status == STATUS_OK) {
        record->ending =
            training_has_converged(&run->outcome) ? ENDED_CONVERGED : ENDED_UNCONVERGED;
        record->log_likelihood = run->log_likelihood;
    }
    if (status == STATUS_OK && bootstrap >= 0) {
        memcpy(ensemble->weights + bootstrap * ensemble->matrix_values, run->trained.weights,
               (size_t)ensemble->matrix_values * sizeof(double));
    } else if (status == STATUS_OK &&
               (!ensemble->best || is_better_start(ensemble, index, ensemble->best->index))) {
        struct ensemble_run *beaten = ensemble->best;
        ensemble->best = run;
        run = beaten;
    }
    release_run(run);
}

static enum status show_state(struct ensemble *ensemble,
                              enum status (*show)(const struct training *,
                                                  const struct solver_state *)) {
    int64_t bootstraps = ensemble->plan.options->bootstraps;
    const struct state_part parts[] = {
        {"runs", ensemble->records, (size_t)ensemble->runs * sizeof *ensemble->records},
        {"bootstraps", ensemble->weights,
         (size_t)(bootstraps * ensemble->matrix_values) * sizeof(double)},
    };
    return show(ensemble->training,
                &(struct solver_state){parts, bootstraps ? 2 : 1, &ensemble->tally});
}

static void show_run(struct ensemble *ensemble, int64_t index) {
    const struct hooks *hooks = ensemble->training->hooks;
    const struct run_record *record = &ensemble->records[index];
    struct run_identity identity = ensemble_run_identity(ensemble->plan.options, index);
    char details[128];
    int length = snprintf(details, sizeof details, "%s %" PRId64 " %s after %" PRId64 " passes",
                          identity.is_bootstrap ? "bootstrap" : "start", identity.number,
                          record->ending == ENDED_CONVERGED ? "converged"
                          : record->ending == ENDED_FAILED  ? "failed"
                                                            : "ended unconverged",
                          record->passes);
    if (!identity.is_bootstrap && ensemble->plan.options->starts > 1)
        snprintf(details + length, sizeof details - (size_t)length, ", log-likelihood %.6f",
                 record->log_likelihood);
    ensemble->tally.passes++;
    if (hooks->run)
        hooks->run(hooks->user, ensemble->tally.passes, ensemble->runs, details);
}

/* On the calling thread. Returns whether there is more to wait for. */
static bool show_news(struct ensemble *ensemble) {
    pthread_mutex_lock(&ensemble->lock);
    bool has_news = ensemble->shown_count < ensemble->ended_count;
    while (ensemble->shown_count < ensemble->ended_count)
        show_run(ensemble, ensemble->ended[ensemble->shown_count++]);
    enum status status = has_news ? show_state(ensemble, training_after_pass) : STATUS_OK;
    if (status != STATUS_OK)
        fail(ensemble, status, ensemble->training->cx->messages.failure);
    bool goes_on = ensemble->running > 0 || ensemble->taken < ensemble->queued;
    pthread_mutex_unlock(&ensemble->lock);
    return goes_on;
}

static enum status after_own_pass(void *ensemble, const struct solver_state *state) {
    (void)state;
    (void)show_news(ensemble);
    return STATUS_OK;
}

static int64_t take_run(struct ensemble *ensemble) {
    if (must_stop(ensemble))
        return NO_RUN;
    pthread_mutex_lock(&ensemble->lock);
    int64_t index =
        ensemble->taken < ensemble->queued ? ensemble->queue[ensemble->taken++] : NO_RUN;
    ensemble->running += index != NO_RUN;
    pthread_mutex_unlock(&ensemble->lock);
    return index;
}

static void train_run(struct ensemble *ensemble, const struct dataset *dataset,
                      const struct hooks *hooks, int64_t index) {
    struct ensemble_run *run = calloc(1, sizeof *run);
    enum status status = STATUS_SYSTEM;
    if (run) {
        run->index = index;
        run->cx.stop = (struct stop){must_stop, ensemble};
        run->cx.workers = ensemble->threads_each;
        status = ensemble_run_train(&ensemble->plan, dataset, hooks, run);
    }
    pthread_mutex_lock(&ensemble->lock);
    if (run)
        record_run(ensemble, run, status);
    else
        fail(ensemble, status, out_of_memory_text());
    ensemble->running--;
    pthread_mutex_unlock(&ensemble->lock);
}

static bool has_runs_to_take(struct ensemble *ensemble) {
    pthread_mutex_lock(&ensemble->lock);
    bool has_some = ensemble->taken < ensemble->queued;
    pthread_mutex_unlock(&ensemble->lock);
    return has_some && !must_stop(ensemble);
}

static void train_runs(void *shared, int64_t trainer, int worker) {
    struct ensemble *ensemble = shared;
    bool is_caller = pthread_equal(pthread_self(), ensemble->caller);
    const struct hooks hooks = {ensemble, .after_pass = is_caller ? after_own_pass : NULL};
    (void)worker;
    void *locale = os_use_plain_locale();
    const struct dataset *dataset =
        has_runs_to_take(ensemble) ? cards_dataset(&ensemble->cards, (int)trainer) : NULL;
    for (int64_t index; dataset && (index = take_run(ensemble)) != NO_RUN;) {
        train_run(ensemble, dataset, &hooks, index);
        if (is_caller)
            (void)show_news(ensemble);
    }
    while (is_caller && show_news(ensemble) && !must_stop(ensemble))
        os_sleep(PAUSE_SECONDS);
    os_restore_locale(locale);
}

/* A checkpoint holds only a start's likelihood, so the best one is trained again, last. */
static void queue_runs(struct ensemble *ensemble) {
    int64_t best = best_start(ensemble);
    ensemble->queued = ensemble->taken = 0;
    for (int64_t index = 0; index < ensemble->runs; index++)
        if (ensemble->records[index].ending == NOT_ENDED)
            ensemble->queue[ensemble->queued++] = index;
    if (ensemble->records[best].ending != NOT_ENDED &&
        !(ensemble->best && ensemble->best->index == best))
        ensemble->queue[ensemble->queued++] = best;
}

static enum status resume(struct ensemble *ensemble) {
    struct training_outcome fresh = ensemble->tally;
    TRY(show_state(ensemble, training_resume));
    ensemble->tally = fresh;
    for (int64_t index = 0; index < ensemble->runs; index++)
        ensemble->tally.passes += ensemble->records[index].ending != NOT_ENDED;
    return STATUS_OK;
}

static enum status train_all(struct ensemble *ensemble) {
    struct context *cx = ensemble->training->cx;
    TRY(resume(ensemble));
    for (queue_runs(ensemble); ensemble->queued > 0; queue_runs(ensemble)) {
        int trainers = (int)smaller(ensemble->cards.trainers, ensemble->queued);
        ensemble->threads_each = (int)larger(1, parallel_share(cx) / trainers);
        parallel_for(trainers, trainers, train_runs, ensemble);
        (void)show_news(ensemble);
        if (ensemble->has_failed)
            return FAIL(cx, ensemble->status, "%s", ensemble->failure);
        TRY(context_check_stop(cx));
    }
    return STATUS_OK;
}

static void adopt_best_start(struct ensemble *ensemble, struct repetition *repetition) {
    const struct training *training = ensemble->training;
    struct ensemble_run *best = ensemble->best;
    int64_t starts = ensemble->plan.options->starts;
    for (const struct warning *said = best->cx.messages.warnings; said; said = said->next)
        context_say(training->cx, warning_kind(said), "%s", said->text);
    arena_adopt(&training->cx->arena, &best->cx.arena);
    *training->trained = best->trained;
    *training->outcome = best->outcome;
    repetition->best_start = best->index + 1;
    repetition->log_likelihoods = starts > 1 ? context_doubles(training->cx, starts) : NULL;
    for (int64_t index = 0; repetition->log_likelihoods && index < starts; index++)
        repetition->log_likelihoods[index] = ensemble->records[index].log_likelihood;
}

static void gather_bootstraps(const struct ensemble *ensemble, struct repetition *repetition) {
    const struct options *options = ensemble->plan.options;
    int64_t size = ensemble->matrix_values;
    repetition->weights = ensemble->weights;
    repetition->pieces = ensemble->plan.pieces.count;
    repetition->pieces_are_epochs = ensemble->plan.pieces.are_epochs;
    for (int64_t k = 0; k < options->bootstraps; k++) {
        int64_t ending = ensemble->records[options->starts + k].ending;
        repetition->unconverged += ending == ENDED_UNCONVERGED;
        if (ending != ENDED_FAILED)
            memmove(ensemble->weights + size * repetition->bootstraps++,
                    ensemble->weights + size * k, (size_t)size * sizeof(double));
    }
}

static enum status plan_runs(struct ensemble *ensemble, struct footprint *footprint) {
    struct context *cx = ensemble->training->cx;
    struct run_plan *plan = &ensemble->plan;
    int64_t runs = ensemble->runs;
    ensemble->records = context_alloc(cx, runs, sizeof *ensemble->records);
    ensemble->weights = context_doubles(cx, plan->options->bootstraps * ensemble->matrix_values);
    ensemble->queue = context_alloc(cx, runs, sizeof *ensemble->queue);
    ensemble->ended = context_alloc(cx, runs, sizeof *ensemble->ended);
    ensemble->tally.history = context_alloc(cx, runs, sizeof *ensemble->tally.history);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (plan->options->bootstraps)
        TRY(variation_cut(cx, plan->prepared->data, plan->options->bootstrapblock, &plan->pieces));
    if (plan->prepared->dataset->on_gpu)
        TRY(ensemble_run_measure(cx, plan, &footprint->trainer_among_others));
    return cards_plan(cx, plan->options, plan->prepared, *footprint, &ensemble->cards);
}

enum status ensemble_train(const struct training *training, const struct preparation *prepared,
                           int64_t trainer_bytes, struct decomposition *result) {
    struct context *cx = training->cx;
    struct footprint footprint = {prepared->dataset->device_bytes, trainer_bytes, 0};
    struct ensemble ensemble = {
        .training = training,
        .plan = {training->options, prepared, .usual_start = training->start},
        .runs = options_runs(training->options),
        .matrix_values = prepared->space.components * prepared->space.components,
        .caller = pthread_self(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    TRY(plan_runs(&ensemble, &footprint));
    const struct cards *cards = &ensemble.cards;
    int64_t on_first_card = (cards->trainers + cards->count - 1) / cards->count;
    result->device_bytes =
        footprint.dataset + larger(trainer_bytes, on_first_card * footprint.trainer_among_others);
    context_log(cx, "Training %" PRId64 " runs, %d at a time", ensemble.runs, cards->trainers);

    enum status status = train_all(&ensemble);
    cards_close(cx, &ensemble.cards);
    if (status == STATUS_OK) {
        adopt_best_start(&ensemble, &result->repetition);
        gather_bootstraps(&ensemble, &result->repetition);
    }
    release_run(ensemble.best);
    pthread_mutex_destroy(&ensemble.lock);
    return status == STATUS_OK && cx->arena.exhausted ? FAIL_MEMORY(cx) : status;
}
