/* The threads of a batch. Each takes the next job, looks at its files, waits its turn for room on
 * a device, and runs it as the command runs a single job. */
#include "batch/parts.h"

#include "base/allotment.h"
#include "base/counts.h"
#include "base/os/files.h"
#include "base/parallel.h"
#include "job/library.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

struct crew {
    struct batch *batch;
    const struct batch_observer *observer;
    const struct context *command; /* for its handling of signals */
    cudaica_result *devices;       /* null if no job may use a GPU */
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
    struct crew *crew;
    struct batch_entry *entry;
    struct context cx;
    struct job job;
    double began;
};

static void pass_on_message(void *user, enum message_kind kind, const char *text) {
    struct task *task = user;
    struct crew *crew = task->crew;
    pthread_mutex_lock(&crew->lock);
    crew->observer->message(crew->observer->user, task->entry, kind, text);
    pthread_mutex_unlock(&crew->lock);
}

static void pass_on_training(void *user, const struct job *job, const cudaica_result *so_far) {
    struct task *task = user;
    (void)job;
    context_log(&task->cx, "Training on %s, engine %s", cudaica_text(so_far, "device"),
                fit_engine_name(so_far));
}

static void pass_on_pass(void *user, const cudaica_progress *progress) {
    struct crew *crew = ((struct task *)user)->crew;
    (void)progress;
    pthread_mutex_lock(&crew->lock);
    crew->observer->pass(crew->observer->user, crew->running);
    pthread_mutex_unlock(&crew->lock);
}

static int wait_for_room(struct crew *crew, const struct demand *demand) {
    int place;
    pthread_mutex_lock(&crew->lock);
    int64_t ticket = crew->next_ticket++;
    while (ticket != crew->served_ticket ||
           (place = schedule_place(&crew->machine, demand)) == MUST_WAIT)
        pthread_cond_wait(&crew->changed, &crew->lock);
    if (place != CARDS_ARE_LOST) {
        schedule_take(&crew->machine, demand, place);
        crew->running++;
    }
    crew->served_ticket++;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return place;
}

static void give_room_back(struct crew *crew, const struct demand *demand, int place) {
    pthread_mutex_lock(&crew->lock);
    schedule_release(&crew->machine, demand, place);
    crew->running--;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
}

/* As for a single job, but which of several usable cards it gets is left open. */
static enum status find_device(struct context *cx, const cudaica_result *devices,
                               const struct job *job, int *device) {
    *device = CUDAICA_DEVICE_CPU;
    if (job_device(job) != CUDAICA_DEVICE_CPU)
        TRY(job_choose_device(cx, job, devices, device));
    if (*device != CUDAICA_DEVICE_CPU && job_device(job) < 0)
        *device = CUDAICA_DEVICE_GPU;
    return STATUS_OK;
}

static void note_failure(struct task *task, enum status status) {
    task->entry->row = (struct batch_row){
        .state = status == STATUS_INTERRUPTED ? JOB_INTERRUPTED : JOB_FAILED,
        .message = context_format(&task->entry->cx, "%s", task->cx.messages.failure),
    };
}

static const char *join(struct batch_entry *entry, const char *first, const char *second) {
    first = first ? first : "";
    second = second ? second : "";
    return context_format(&entry->cx, "%s%s%s", first, *first && *second ? " | " : "", second);
}

/* Puts the context's notes, or else its warnings, in front of the row's message. */
static int prefix_messages(struct batch_entry *entry, const struct context *cx, bool notes) {
    const char *texts = NULL;
    int count = 0;
    for (const struct warning *said = cx->messages.warnings; said; said = said->next)
        if (said->is_note == notes) {
            texts = join(entry, texts, said->text);
            count++;
        }
    entry->row.message = join(entry, texts, entry->row.message);
    entry->row.warnings += count;
    return count;
}

static void note_result(void *user, struct context *cx, const struct fit *result) {
    struct task *task = user;
    struct context *kept = &task->entry->cx;
    struct batch_row row = {
        .state = JOB_DONE,
        .rank = result->rank,
        .components = result->components,
        .passes = result->passes,
        .converged = result->converged,
        .mir = result->mir,
        .stability = cudaica_number(result->all, "median_stability"),
        .seconds = monotonic_seconds() - task->began,
        .device = context_format(kept, "%s", result->device),
        .verdict = verdict_name(verdict_of(cx, result)),
    };
    task->entry->row = row;
    prefix_messages(task->entry, cx, true);
    prefix_messages(task->entry, cx, false);
}

/* After some errors, such as an illegal address, CUDA fails every call until the process ends, and
 * perhaps on every card. Trying them tells. */
static void retire_dead_cards(struct task *task) {
    struct crew *crew = task->crew;
    for (int card = 0; card < crew->machine.card_count; card++) {
        struct card before = card_read(&task->cx, crew->devices, card);
        cudaica_result *devices;
        if (!before.name || before.problem ||
            cudaica_describe_devices(card, false, &devices) != CUDAICA_OK)
            continue;
        struct card now = card_read(&task->cx, devices, card);
        pthread_mutex_lock(&crew->lock);
        bool retired = schedule_retire_if_dead(&crew->machine, &now, card, allotted_cores());
        pthread_mutex_unlock(&crew->lock);
        cudaica_result_free(devices);
        if (retired)
            context_warn(&task->cx, "GPU %d no longer answers; the batch goes on without it", card);
    }
}

/* A job whose cards are lost takes the CPU if it may, and is otherwise left for a rerun. */
static int find_place(struct task *task, const struct recording *shape, struct memory_need need,
                      struct demand *demand) {
    int place = wait_for_room(task->crew, demand);
    if (place != CARDS_ARE_LOST)
        return place;
    if (job_device(&task->job) != CUDAICA_DEVICE_AUTO ||
        strcmp(job_option(&task->job, "engine"), "auto") != 0) {
        context_warn(&task->cx, "not started, because its GPU has failed; run the batch again");
        return place;
    }
    context_note(&task->cx, "running on the CPU, because the GPU has failed");
    *demand = schedule_demand_of(&task->crew->machine, shape, CUDAICA_DEVICE_CPU, need);
    return wait_for_room(task->crew, demand);
}

/* Its own failures go into the row. */
static void train(struct task *task, const struct recording *shape, struct memory_need need,
                  struct demand *demand) {
    struct context *cx = &task->cx;
    int place = find_place(task, shape, need, demand);
    if (place == CARDS_ARE_LOST)
        return;
    if (!context_must_stop(cx)) {
        const struct watcher watcher = {task, pass_on_training, pass_on_pass, note_result};
        const char *device = place == CUDAICA_DEVICE_CPU ? "cpu" : context_format(cx, "%d", place);
        task->began = monotonic_seconds();
        enum status status = job_change_option(cx, &task->job, "device", device);
        if (status == STATUS_OK)
            status = job_run(cx, &task->job, &watcher);
        if (status != STATUS_OK)
            note_failure(task, status);
        if (status == STATUS_GPU)
            retire_dead_cards(task);
    }
    context_release(cx);
    give_room_back(task->crew, demand, place);
}

static enum status find_demand(struct task *task, struct context *cx, struct job *fitted,
                               const struct recording *shape, struct memory_need need,
                               struct demand *demand) {
    int device;
    TRY(find_device(cx, task->crew->devices, fitted, &device));
    pthread_mutex_lock(&task->crew->lock);
    *demand = schedule_demand_of(&task->crew->machine, shape, device, need);
    pthread_mutex_unlock(&task->crew->lock);
    return STATUS_OK;
}

static void pass_on_warnings(struct task *task, const struct context *earlier) {
    for (const struct warning *warning = earlier->messages.warnings; warning;
         warning = warning->next)
        context_say(&task->cx, warning_kind(warning), "%s", warning->text);
}

/* Before the files are scanned and checksummed. The library has the last word, but is asked only
 * where the host's whole memory falls short, since other jobs may be holding the card's. */
static enum status refuse_if_too_large(struct task *task, struct context *quiet) {
    struct batch_entry *entry = task->entry;
    struct job fitted = entry->job;
    struct recording shape;
    struct memory_need need;
    struct demand demand;
    if (!job_is_slow_to_read(quiet, &fitted) || record_has_result(entry))
        return STATUS_OK;
    TRY(job_describe_shape(quiet, &fitted, &shape));
    TRY(job_fit_to_shape(quiet, &fitted, &shape, &need));
    TRY(find_demand(task, quiet, &fitted, &shape, need, &demand));
    bool may_fit = demand.host_bytes <= task->crew->machine.cpu.bytes;
    enum status status = may_fit ? STATUS_OK : job_check_shape(quiet, &entry->job);
    if (status != STATUS_OK) {
        entry->row = (struct batch_row){JOB_FAILED, .message = quiet->messages.failure};
        (void)record_write(&task->cx, entry, json_null(), NULL);
    }
    return status;
}

/* `quiet` has no listener, since the run itself will warn of the same things. */
static enum status settle(struct task *task, struct context *quiet, json_t **identity) {
    struct batch_entry *entry = task->entry;
    struct job fitted = entry->job;
    struct recording shape;
    struct memory_need need;
    struct demand demand;
    bool merges = task->crew->batch->request->merge;
    if (merges && record_recall_refusal(entry))
        return STATUS_OK;
    if (!merges)
        TRY(refuse_if_too_large(task, quiet));
    TRY(job_describe_input(quiet, &fitted, &shape));
    TRY(job_fit_to_shape(quiet, &fitted, &shape, &need));
    *identity = record_identity(quiet, &entry->job, &shape.input);
    bool recalled = record_recall(quiet, entry, &shape.input, *identity);
    if (quiet->arena.exhausted || !task->job.output_digests)
        return FAIL_MEMORY(quiet);
    if (merges)
        return STATUS_OK;
    const struct batch_sequel *sequel = task->crew->batch->request->sequel;
    if (recalled && row_has_result(&entry->row) && !(sequel && sequel->must_redo(entry))) {
        entry->row.state = JOB_SKIPPED;
        return STATUS_OK;
    }
    entry->row = (struct batch_row){.state = JOB_PENDING};
    if (sequel)
        TRY(sequel->before_training(quiet, entry));
    TRY(find_demand(task, quiet, &fitted, &shape, need, &demand));
    pass_on_warnings(task, &entry->cx);
    task->job.has_run_before = record_has_result(entry);
    train(task, &shape, need, &demand);
    if (entry->row.state != JOB_PENDING &&
        record_write(quiet, entry, *identity, task->job.output_digests) != STATUS_OK)
        context_warn(&task->cx, "%s, so a rerun will repeat this job", quiet->messages.failure);
    return STATUS_OK;
}

static void run_sequel(struct task *task, const struct batch_sequel *sequel) {
    struct batch_entry *entry = task->entry;
    struct batch_row *row = &entry->row;
    struct context *cx = &task->cx;
    double began = monotonic_seconds();
    context_release(cx); /* the row has the job's own warnings */
    enum status status = sequel->follow(cx, entry);
    if (status != STATUS_OK) {
        const struct batch_row before = *row;
        note_failure(task, status);
        if (before.verdict && strcmp(before.verdict, verdict_name(VERDICT_POOR)) == 0) {
            row->verdict = before.verdict;
            row->message = join(entry, row->message, before.message);
        }
        return;
    }
    row->seconds += monotonic_seconds() - began;
    if (prefix_messages(entry, cx, false))
        row->verdict = verdict_name(VERDICT_DOUBTFUL);
}

static void attend_to(struct crew *crew, struct batch_entry *entry) {
    struct task task = {.crew = crew, .entry = entry, .job = entry->job};
    struct context quiet = {.stop = crew->command->stop, .workers = crew->cores_per_job};
    json_t *identity = NULL;
    task.cx = quiet;
    task.cx.messages.listener = (struct listener){pass_on_message, &task};
    task.job.output_digests = json_object();
    if (entry->row.state == JOB_FAILED) {
        pass_on_warnings(&task, &entry->cx);
    } else if (!context_must_stop(&quiet) && settle(&task, &quiet, &identity) != STATUS_OK) {
        context_set_failure(&entry->cx, "%s", quiet.messages.failure);
        entry->row = (struct batch_row){JOB_FAILED, .message = entry->cx.messages.failure};
    }
    if (crew->batch->request->sequel && row_has_result(&entry->row))
        run_sequel(&task, crew->batch->request->sequel);
    json_decref(identity);
    json_decref(task.job.output_digests);
    context_release(&quiet);
    context_release(&task.cx);
}

static void *work(void *argument) {
    struct crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    while (crew->next_entry < crew->batch->count) {
        struct batch_entry *entry = crew->batch->share[crew->next_entry++];
        pthread_mutex_unlock(&crew->lock);
        attend_to(crew, entry);
        pthread_mutex_lock(&crew->lock);
        crew->observer->finished(crew->observer->user, entry);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* All at the start, so that an interrupted batch can go on without --force. */
static void forget_earlier_runs(const struct batch *batch) {
    const struct batch_sequel *sequel = batch->request->sequel;
    for (int64_t i = 0; i < batch->count; i++)
        if (batch->share[i]->row.state != JOB_FAILED &&
            !(sequel && sequel->must_keep_result(batch->share[i]))) {
            (void)os_remove(batch->share[i]->record_file);
            (void)os_remove(batch->share[i]->checkpoint_file);
        }
}

static enum status run_crew(struct context *cx, struct crew *crew) {
    const struct batch *batch = crew->batch;
    int width = schedule_width(&crew->machine, batch->count, batch->request->most_jobs),
        started = 0;
    pthread_t *threads = context_alloc(cx, width, sizeof *threads);
    if (!threads)
        return FAIL_MEMORY(cx);
    crew->cores_per_job = (int)smaller((allotted_cores() + width - 1) / width, parallel_workers());
    if (batch->request->force)
        forget_earlier_runs(batch);
    context_log(cx, "%" PRId64 " recording%s, up to %d at a time", batch->count,
                batch->count == 1 ? "" : "s", width);
    /* A thread that cannot start leaves its share to the others. */
    while (started + 1 < width && pthread_create(&threads[started], NULL, work, crew) == 0)
        started++;
    work(crew);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return STATUS_OK;
}

enum status batch_run(struct context *cx, struct batch *batch,
                      const struct batch_observer *observer) {
    struct crew crew = {
        .batch = batch,
        .observer = observer,
        .command = cx,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    if (batch->count == 0)
        return STATUS_OK;
    enum status status = machine_find(cx, batch, &crew.devices, &crew.machine);
    if (status == STATUS_OK)
        status = run_crew(cx, &crew);
    cudaica_result_free(crew.devices);
    return status;
}
