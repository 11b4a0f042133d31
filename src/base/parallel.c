#include "base/parallel.h"

#include "base/allotment.h"
#include "base/blas_seats.h"
#include "base/counts.h"

#include <stdatomic.h>

/* Several times what it costs to wake a thread, and far less than a time slice. */
#define SPIN_SECONDS 200e-6

enum { LOOKS_PER_YIELD = 64 }; /* a few microseconds */

struct queue {
    parallel_task *run;
    void *shared;
    int64_t tasks;
    _Atomic int64_t next_task;
    _Atomic int next_worker;
};

int parallel_limit(void) {
    return (int)larger(1, blas_seat_count());
}

int parallel_workers(void) {
    return (int)smaller(MAX_WORKERS, smaller(allotted_cores(), parallel_limit()));
}

int parallel_share(const struct context *cx) {
    return cx->workers > 0 ? (int)smaller(cx->workers, MAX_WORKERS) : parallel_workers();
}

/* A helper that cannot start leaves its share to the others. */
static bool start_helper(struct os_helper *helper, void *(*run)(void *), void *argument) {
    if (!blas_seat_try_take())
        return false;
    *helper = (struct os_helper){.run = run, .argument = argument};
    bool started = os_start_helper(helper);
    if (!started)
        blas_seat_give_back();
    return started;
}

static void join_helper(struct os_helper *helper) {
    os_join_helper(helper);
    blas_seat_give_back();
}

static void work_through(struct queue *queue) {
    int worker = queue->next_worker++;
    for (int64_t task = queue->next_task++; task < queue->tasks; task = queue->next_task++)
        queue->run(queue->shared, task, worker);
}

static void *help_queue(void *queue) {
    struct blas_thread_settings earlier = blas_prepare_thread();
    work_through(queue);
    blas_restore_thread(earlier);
    return NULL;
}

void parallel_for(int workers, int64_t tasks, parallel_task *run, void *shared) {
    struct queue queue = {.run = run, .shared = shared, .tasks = tasks};
    struct os_helper helpers[MAX_WORKERS];
    int started = 0;
    while (started + 1 < workers && started + 1 < tasks &&
           start_helper(&helpers[started], help_queue, &queue))
        started++;
    work_through(&queue);
    while (started > 0)
        join_helper(&helpers[--started]);
}

static bool helper_is_wanted(const struct team *team, int worker) {
    return (uint32_t)team->queues[worker].unclaimed || team->queues[worker].dismissed;
}

static bool round_is_over(const struct team *team, int worker) {
    (void)worker;
    return !team->unfinished;
}

/* Leaves the core to its other hardware thread. */
static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/* A helper offers its processor to others meanwhile. The leader does not: on a busy machine every
 * round would lose a time slice. */
static void wait_until(struct team *team, int worker, bool (*ready)(const struct team *, int)) {
    if (ready(team, worker))
        return;
    for (double end = monotonic_seconds() + SPIN_SECONDS; monotonic_seconds() < end;) {
        for (int look = 0; look < LOOKS_PER_YIELD; look++) {
            if (ready(team, worker))
                return;
            relax();
        }
        if (worker > 0)
            os_yield();
    }
    struct worker_queue *queue = &team->queues[worker];
    for (queue->asleep = true; !ready(team, worker); queue->asleep = true)
        os_sleep_while_set(&queue->asleep);
    queue->asleep = false;
}

static void wake(struct worker_queue *queue) {
    if (queue->asleep && atomic_exchange(&queue->asleep, false))
        os_wake(&queue->asleep);
}

/* A claimed task keeps its round open, so the round's fields stand still until it is finished.
 * A queue's owner takes tasks from its front, and other workers from its back. */
static void run_queue(struct team *team, int owner, uint32_t round, int worker) {
    _Atomic uint64_t *unclaimed = &team->queues[owner].unclaimed;
    for (uint64_t seen = *unclaimed; seen >> 32 == round && (uint32_t)seen; seen = *unclaimed) {
        uint32_t tasks = (uint32_t)seen;
        int task = owner == worker ? __builtin_ctz(tasks) : 31 - __builtin_clz(tasks);
        if (!atomic_compare_exchange_strong(unclaimed, &seen, seen - ((uint64_t)1 << task)))
            continue;
        team->run(team->shared, task, worker);
        if (--team->unfinished == 0 && worker > 0)
            wake(&team->queues[0]);
    }
}

/* A worker that has emptied its own queue takes tasks from those of slower workers. It leaves them
 * once a new round has begun, since each new task finds its data in its owner's cache. */
static void join_round(struct team *team, int worker) {
    uint32_t round = (uint32_t)(team->queues[worker].unclaimed >> 32);
    int busy = team->busy_workers;
    run_queue(team, worker, round, worker);
    for (int step = 1; step < busy; step++)
        run_queue(team, (worker + step) % busy, round, worker);
}

static void *help_team(void *argument) {
    struct team *team = argument;
    struct blas_thread_settings earlier = blas_prepare_thread();
    int worker = ++team->next_worker;
    for (;;) {
        wait_until(team, worker, helper_is_wanted);
        if (team->queues[worker].dismissed)
            break;
        join_round(team, worker);
    }
    blas_restore_thread(earlier);
    return NULL;
}

void team_start(struct team *team, int workers) {
    *team = (struct team){.workers = 1};
    while (team->workers < workers && start_helper(&team->helpers[team->workers], help_team, team))
        team->workers++;
}

void team_for(struct team *team, int tasks, parallel_task *run, void *shared) {
    int busy = (int)smaller(tasks, team->workers);
    if (busy == 1) {
        for (int task = 0; task < tasks; task++)
            run(shared, task, 0);
        return;
    }
    team->run = run;
    team->shared = shared;
    team->busy_workers = busy;
    team->unfinished = tasks;
    uint64_t round = (uint64_t)++team->round << 32;
    for (int worker = 0; worker < busy; worker++) {
        uint64_t unclaimed = round;
        for (int task = worker; task < tasks; task += busy)
            unclaimed |= (uint64_t)1 << task;
        team->queues[worker].unclaimed = unclaimed;
    }
    for (int worker = 1; worker < busy; worker++)
        wake(&team->queues[worker]);
    join_round(team, 0);
    wait_until(team, 0, round_is_over);
}

void team_stop(struct team *team) {
    for (int worker = 1; worker < team->workers; worker++) {
        team->queues[worker].dismissed = true;
        wake(&team->queues[worker]);
    }
    for (int worker = 1; worker < team->workers; worker++)
        join_helper(&team->helpers[worker]);
}
