/* The threads of a batch. Each takes the next job, looks at its files, waits its turn for room on
 * a device, and runs it as the command runs a single job. */
#include "batch/parts.h"

#include "base/allotment.h"
#include "base/linalg.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

struct pool {
    struct batch *batch;
    const struct batch_observer *observer;
    const struct context *command; /* for its handling of signals */
    struct gpu_facts facts;
    int cores_per_job;

    pthread_mutex_t lock; /* for the observer and all that follows */
    pthread_cond_t changed;
    struct machine machine;
    int64_t next_entry;
    int64_t next_ticket, served_ticket; /* in turn, or small jobs would starve a large one */
    int running;
};

/* One job under way. Its context holds the samples, so it is released as soon as the job ends. */
struct task {
    struct pool *pool;
    struct batch_entry *entry;
    struct context cx;
    struct job job;
};

static void pass_on_message(void *user, enum message_kind kind, const char *text) {
    struct task *task = user;
    struct pool *pool = task->pool;
    pthread_mutex_lock(&pool->lock);
    pool->observer->message(pool->observer->user, task->entry, kind, text);
    pthread_mutex_unlock(&pool->lock);
}

static void pass_on_training(void *user, const struct job *job,
                             const struct decomposition *so_far) {
    struct task *task = user;
    (void)job;
    context_log(&task->cx, "Training on %s, engine %s", so_far->device, so_far->engine);
}

static void pass_on_pass(void *user, const struct pass_progress *progress) {
    struct pool *pool = ((struct task *)user)->pool;
    (void)progress;
    pthread_mutex_lock(&pool->lock);
    pool->observer->pass(pool->observer->user, pool->running);
    pthread_mutex_unlock(&pool->lock);
}

static int wait_for_room(struct pool *pool, const struct demand *demand) {
    int place;
    pthread_mutex_lock(&pool->lock);
    int64_t ticket = pool->next_ticket++;
    while (ticket != pool->served_ticket ||
           (place = schedule_place(&pool->machine, demand)) == MUST_WAIT)
        pthread_cond_wait(&pool->changed, &pool->lock);
    if (place != CARDS_ARE_LOST) {
        schedule_take(&pool->machine, demand, place);
        pool->running++;
    }
    pool->served_ticket++;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    return place;
}

static void give_room_back(struct pool *pool, const struct demand *demand, int place) {
    pthread_mutex_lock(&pool->lock);
    schedule_release(&pool->machine, demand, place);
    pool->running--;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

/* As for a single job, but which of several usable cards it gets is left open. */
static enum status find_device(struct context *cx, const struct gpu_facts *facts,
                               const struct job *job, int *device) {
    *device = DEVICE_CPU;
    if (job->options.device != DEVICE_CPU)
        TRY(gpu_choose_card(cx, facts, options_device_wanted(&job->options), 0, device));
    if (*device != DEVICE_CPU && job->options.device < 0)
        *device = DEVICE_GPU;
    return STATUS_OK;
}

static void note_failure(struct task *task, enum status status) {
    task->entry->row = (struct batch_row){
        .state = status == STATUS_INTERRUPTED ? JOB_INTERRUPTED : JOB_FAILED,
        .message = context_format(&task->entry->cx, "%s", task->cx.messages.failure),
    };
}

static void note_result(struct task *task, const struct decomposition *result, double seconds) {
    struct context *kept = &task->entry->cx;
    struct batch_row row = {
        .state = JOB_DONE,
        .rank = result->rank,
        .components = result->components,
        .passes = result->training.passes,
        .converged = result->training.converged,
        .mir = result->quality.mir,
        .seconds = seconds,
        .device = context_format(kept, "%s", result->device),
        .verdict = verdict_name(verdict_of(&task->cx, result)),
    };
    for (const struct warning *warning = task->cx.messages.warnings; warning;
         warning = warning->next) {
        row.message = row.message ? context_format(kept, "%s | %s", row.message, warning->text)
                                  : context_format(kept, "%s", warning->text);
        row.warnings++;
    }
    task->entry->row = row;
}

/* After some errors, such as an illegal address, CUDA fails every call until the process ends, and
 * perhaps on every card. Trying them tells. */
static void retire_dead_cards(struct task *task) {
    struct pool *pool = task->pool;
    for (int card = 0; card < pool->facts.card_count; card++) {
        struct gpu_facts now;
        if (pool->facts.cards[card].state != CARD_USABLE ||
            gpu_find_facts(&task->cx, card, &now) != STATUS_OK)
            continue;
        pthread_mutex_lock(&pool->lock);
        bool retired = schedule_retire_if_dead(&pool->machine, &now, card, allotted_cores());
        pthread_mutex_unlock(&pool->lock);
        if (retired)
            context_warn(&task->cx, "GPU %d no longer answers; the batch goes on without it", card);
    }
}

/* A job whose cards are lost takes the CPU if it may, and is otherwise left for a rerun. */
static int find_place(struct task *task, const struct recording *shape, struct demand *demand) {
    int place = wait_for_room(task->pool, demand);
    if (place != CARDS_ARE_LOST)
        return place;
    if (options_device_wanted(&task->job.options) != DEVICE_AUTO) {
        context_warn(&task->cx, "not started, because its GPU has failed; run the batch again");
        return place;
    }
    context_note(&task->cx, "running on the CPU, because the GPU has failed");
    *demand = schedule_demand_of(&task->pool->machine, shape, DEVICE_CPU, 0);
    return wait_for_room(task->pool, demand);
}

/* Its own failures go into the row. */
static void train(struct task *task, const struct recording *shape, struct demand *demand) {
    struct context *cx = &task->cx;
    struct decomposition result;
    int place = find_place(task, shape, demand);
    if (place == CARDS_ARE_LOST)
        return;
    if (!context_must_stop(cx)) {
        double began = monotonic_seconds();
        task->job.options.device = place;
        const struct watcher watcher = {task, pass_on_training, pass_on_pass};
        enum status status = job_run(cx, &task->job, &watcher, &result);
        if (status == STATUS_OK)
            note_result(task, &result, monotonic_seconds() - began);
        else
            note_failure(task, status);
        if (status == STATUS_GPU)
            retire_dead_cards(task);
    }
    context_release(cx);
    give_room_back(task->pool, demand, place);
}

static enum status find_demand(struct task *task, struct context *cx, struct job *fitted,
                               const struct recording *shape, struct demand *demand) {
    int device;
    TRY(find_device(cx, &task->pool->facts, fitted, &device));
    pthread_mutex_lock(&task->pool->lock);
    *demand = schedule_demand_of(
        &task->pool->machine, shape, device,
        gpu_bytes_needed(&fitted->options,
                         &(struct data){.channels = shape->channels, .samples = shape->samples}));
    pthread_mutex_unlock(&task->pool->lock);
    return STATUS_OK;
}

static void pass_on_warnings(struct task *task, const struct context *earlier) {
    for (const struct warning *warning = earlier->messages.warnings; warning;
         warning = warning->next)
        context_say(&task->cx, warning_kind(warning), "%s", warning->text);
}

static enum status spare_namesakes(struct task *task, struct context *survey,
                                   const json_t *identity) {
    const struct batch *batch = task->pool->batch;
    if (!task->job.spares_namesakes)
        return STATUS_OK;
    task->job.spares_namesakes = !batch->request->force;
    if (job_check_namesake(survey, &task->entry->job) == STATUS_OK &&
        record_check_namesakes(survey, batch, task->entry, identity) == STATUS_OK)
        return STATUS_OK;
    if (!batch->request->force)
        return FAIL(&task->cx, STATUS_OUTPUT, "%s", survey->messages.failure);
    context_note(&task->cx, "--force replaces %s, the result of another recording of this name",
                 task->job.weights_out_file);
    return STATUS_OK;
}

/* `survey` has no observer, since the run itself will warn of the same things. */
static enum status settle(struct task *task, struct context *survey, json_t **identity) {
    struct batch_entry *entry = task->entry;
    struct job fitted = entry->job;
    struct recording shape;
    struct demand demand;
    TRY(job_describe_input(survey, &fitted, &shape));
    TRY(job_fit_to_shape(survey, &fitted, shape.channels, shape.samples));
    *identity = record_identity(survey, &entry->job, shape.input.samples_file);
    bool recalled = record_recall(survey, entry, *identity);
    if (survey->arena.exhausted || !task->job.output_digests)
        return FAIL_MEMORY(survey);
    if (task->pool->batch->request->merge)
        return STATUS_OK;
    if (recalled && row_has_result(&entry->row)) {
        entry->row.state = JOB_SKIPPED;
        return STATUS_OK;
    }
    entry->row = (struct batch_row){.state = JOB_PENDING};
    TRY(find_demand(task, survey, &fitted, &shape, &demand));
    pass_on_warnings(task, &entry->cx);
    enum status status = spare_namesakes(task, survey, *identity);
    if (status == STATUS_OK)
        train(task, &shape, &demand);
    else
        note_failure(task, status);
    if (entry->row.state != JOB_PENDING &&
        record_write(survey, entry, *identity, task->job.output_digests) != STATUS_OK)
        context_warn(&task->cx, "%s, so a rerun will repeat this job", survey->messages.failure);
    return STATUS_OK;
}

static void attend_to(struct pool *pool, struct batch_entry *entry) {
    struct task task = {.pool = pool, .entry = entry, .job = entry->job};
    struct context survey = {.stop = pool->command->stop};
    json_t *identity = NULL;
    task.cx = survey;
    task.cx.messages.listener = (struct listener){pass_on_message, &task};
    task.cx.workers = pool->cores_per_job;
    task.job.output_digests = json_object();
    if (entry->row.state == JOB_FAILED) {
        pass_on_warnings(&task, &entry->cx);
    } else if (!context_must_stop(&survey) && settle(&task, &survey, &identity) != STATUS_OK) {
        context_set_failure(&entry->cx, "%s", survey.messages.failure);
        entry->row = (struct batch_row){JOB_FAILED, .message = entry->cx.messages.failure};
    }
    json_decref(identity);
    json_decref(task.job.output_digests);
    context_release(&survey);
    context_release(&task.cx);
}

static void *work(void *argument) {
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (pool->next_entry < pool->batch->count) {
        struct batch_entry *entry = pool->batch->share[pool->next_entry++];
        pthread_mutex_unlock(&pool->lock);
        attend_to(pool, entry);
        pthread_mutex_lock(&pool->lock);
        pool->observer->finished(pool->observer->user, entry);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* All at the start, so that an interrupted batch can go on without --force. */
static void forget_earlier_runs(const struct batch *batch) {
    for (int64_t i = 0; i < batch->count; i++)
        if (batch->share[i]->row.state != JOB_FAILED) {
            (void)unlink(batch->share[i]->record_file);
            (void)unlink(batch->share[i]->checkpoint_file);
        }
}

enum status batch_run(struct context *cx, struct batch *batch,
                      const struct batch_observer *observer) {
    struct pool pool = {
        .batch = batch,
        .observer = observer,
        .command = cx,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (batch->count == 0)
        return STATUS_OK;
    TRY(machine_survey(cx, batch, &pool.facts, &pool.machine));
    int width = schedule_width(&pool.machine, batch->count, batch->request->most_jobs), started = 0;
    pthread_t *threads = context_alloc(cx, width, sizeof *threads);
    if (!threads)
        return FAIL_MEMORY(cx);
    pool.cores_per_job = (allotted_cores() + width - 1) / width;
    if (batch->request->force)
        forget_earlier_runs(batch);
    context_log(cx, "%" PRId64 " recording%s, up to %d at a time", batch->count,
                batch->count == 1 ? "" : "s", width);
    linalg_use_one_thread();
    /* A thread that cannot start leaves its share to the others. */
    while (started + 1 < width && pthread_create(&threads[started], NULL, work, &pool) == 0)
        started++;
    work(&pool);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return STATUS_OK;
}
