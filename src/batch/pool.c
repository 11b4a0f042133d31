/* The threads of a batch. Each takes the next job, looks at its files, waits its turn for room on
 * a device, and runs it as the command runs a single job. */
#include "parts.h"

#include "allotment.h"
#include "linalg.h"
#include "schedule.h"

#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

struct pool {
    struct batch *batch;
    const struct batch_observer *observer;
    bool (*stop_requested)(void);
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

static void pass_on_note(void *user, const char *text) {
    struct task *task = user;
    struct pool *pool = task->pool;
    pthread_mutex_lock(&pool->lock);
    pool->observer->note(pool->observer->user, task->entry, text);
    pthread_mutex_unlock(&pool->lock);
}

static void pass_on_warning(void *user, const char *text) {
    struct task *task = user;
    struct pool *pool = task->pool;
    pthread_mutex_lock(&pool->lock);
    pool->observer->warning(pool->observer->user, task->entry, text);
    pthread_mutex_unlock(&pool->lock);
}

static void pass_on_training(void *user, const struct job *job,
                             const struct decomposition *so_far) {
    struct task *task = user;
    (void)job;
    context_note(&task->cx, "Training on %s, engine %s", so_far->device, so_far->engine);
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
    schedule_take(&pool->machine, demand, place);
    pool->served_ticket++;
    pool->running++;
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
    if (job->device != DEVICE_CPU)
        TRY(gpu_choose_card(cx, facts, job_device_wanted(job), 0, device));
    if (*device != DEVICE_CPU && job->device < 0)
        *device = DEVICE_GPU;
    return STATUS_OK;
}

static void note_failure(struct task *task, enum status status) {
    task->entry->row = (struct batch_row){
        .state = status == STATUS_INTERRUPTED ? JOB_INTERRUPTED : JOB_FAILED,
        .message = context_format(&task->entry->cx, "%s", task->cx.failure),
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
    };
    for (const struct warning *warning = task->cx.warnings; warning; warning = warning->next) {
        row.message = row.message ? context_format(kept, "%s | %s", row.message, warning->text)
                                  : context_format(kept, "%s", warning->text);
        row.warnings++;
    }
    task->entry->row = row;
}

/* Its own failures go into the row. */
static void train(struct task *task, const struct demand *demand) {
    struct context *cx = &task->cx;
    struct decomposition result;
    int place = wait_for_room(task->pool, demand);
    if (!context_must_stop(cx)) {
        double began = monotonic_seconds();
        task->job.device = place;
        enum status status = cudaica_run(cx, &task->job, &result);
        if (status == STATUS_OK)
            note_result(task, &result, monotonic_seconds() - began);
        else
            note_failure(task, status);
    }
    context_release(cx);
    give_room_back(task->pool, demand, place);
}

static enum status find_demand(struct task *task, struct context *cx, struct job *fitted,
                               const struct recording *shape, struct demand *demand) {
    int device;
    TRY(find_device(cx, &task->pool->facts, fitted, &device));
    pthread_mutex_lock(&task->pool->lock);
    *demand =
        schedule_demand_of(&task->pool->machine, shape, device, gpu_bytes_needed(fitted, shape));
    pthread_mutex_unlock(&task->pool->lock);
    return STATUS_OK;
}

static void pass_on_warnings(struct task *task, const struct context *earlier) {
    for (const struct warning *warning = earlier->warnings; warning; warning = warning->next)
        context_warn(&task->cx, "%s", warning->text);
}

/* `survey` has no observer, since the run itself will warn of the same things. */
static enum status settle(struct task *task, struct context *survey, json_t **identity) {
    struct batch_entry *entry = task->entry;
    struct job fitted = entry->job;
    struct recording shape;
    struct demand demand;
    TRY(recording_describe(survey, &fitted, &shape));
    TRY(job_fit_to_shape(survey, &fitted, shape.channels, shape.samples));
    *identity = record_identity(survey, &entry->job, shape.input.samples_file);
    bool recalled = record_recall(survey, entry, *identity);
    if (survey->exhausted)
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
    train(task, &demand);
    if (entry->row.state != JOB_PENDING && record_write(survey, entry, *identity) != STATUS_OK)
        context_warn(&task->cx, "%s, so a rerun will repeat this job", survey->failure);
    return STATUS_OK;
}

static void attend_to(struct pool *pool, struct batch_entry *entry) {
    struct task task = {.pool = pool, .entry = entry, .job = entry->job};
    struct context survey = {.stop_requested = pool->stop_requested};
    json_t *identity = NULL;
    task.cx.observer = (struct observer){&task,        pass_on_note,     pass_on_warning,
                                         pass_on_note, pass_on_training, pass_on_pass};
    task.cx.stop_requested = pool->stop_requested;
    task.cx.workers = pool->cores_per_job;
    if (entry->row.state == JOB_FAILED) {
        pass_on_warnings(&task, &entry->cx);
    } else if (!context_must_stop(&survey) && settle(&task, &survey, &identity) != STATUS_OK) {
        context_set_failure(&entry->cx, "%s", survey.failure);
        entry->row = (struct batch_row){JOB_FAILED, .message = entry->cx.failure};
    }
    json_decref(identity);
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

/* Starting CUDA on a card takes time and memory there, so only cards that a job may use are
 * tried. The result is DEVICE_CPU if there are none. */
static int64_t cards_to_try(const struct batch *batch, bool *some_want_cpu) {
    int64_t tried = DEVICE_CPU;
    for (int64_t i = 0; i < batch->count && !batch->request->merge; i++) {
        int64_t device = batch->share[i]->job.device;
        if (batch->share[i]->row.state == JOB_FAILED)
            continue;
        if (device == DEVICE_CPU)
            *some_want_cpu = true;
        else
            tried = device >= 0 && (tried == DEVICE_CPU || tried == device) ? device : EVERY_CARD;
    }
    return tried;
}

/* Trouble with the device that the command asked for ends the batch. A script that asks for
 * another fails alone, later. */
static enum status survey_cards(struct context *cx, struct pool *pool, int64_t wanted) {
    struct machine *machine = &pool->machine;
    const struct job *keys = pool->batch->keys;
    int best = DEVICE_GPU;
    TRY(gpu_find_facts(cx, wanted, &pool->facts));
    if (wanted == EVERY_CARD || wanted == keys->device)
        TRY(gpu_choose_card(cx, &pool->facts, job_device_wanted(keys), 0, &best));
    if (best == DEVICE_CPU)
        context_warn(cx, "running on the CPU, because %s", cx->failure);
    machine->card_count = pool->facts.card_count;
    machine->cards = context_alloc(cx, machine->card_count, sizeof *machine->cards);
    if (!machine->cards)
        return FAIL_MEMORY(cx);
    for (int card = 0; card < machine->card_count; card++) {
        machine->cards[card] = schedule_venue_of(&pool->facts.cards[card]);
        if (wanted == EVERY_CARD && gpu_check_card(cx, &pool->facts, card, 0) != STATUS_OK)
            context_warn(cx, "%s; the batch goes on without it", cx->failure);
    }
    return STATUS_OK;
}

static enum status survey_machine(struct context *cx, struct pool *pool) {
    struct machine *machine = &pool->machine;
    bool some_want_cpu = false;
    int64_t wanted = cards_to_try(pool->batch, &some_want_cpu);
    if (wanted != DEVICE_CPU)
        TRY(survey_cards(cx, pool, wanted));
    if (some_want_cpu || schedule_width(machine, 1, 0) == 0)
        machine->cpu.slots = allotted_cores();
    machine->cpu.bytes = allotted_bytes();
    return STATUS_OK;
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
        .stop_requested = cx->stop_requested,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (batch->count == 0)
        return STATUS_OK;
    TRY(survey_machine(cx, &pool));
    int width = schedule_width(&pool.machine, batch->count, batch->request->most_jobs), started = 0;
    pthread_t *threads = context_alloc(cx, width, sizeof *threads);
    if (!threads)
        return FAIL_MEMORY(cx);
    pool.cores_per_job = (allotted_cores() + width - 1) / width;
    if (batch->request->force)
        forget_earlier_runs(batch);
    context_note(cx, "%" PRId64 " recording%s, up to %d at a time", batch->count,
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
