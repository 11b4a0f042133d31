#include "base/parallel.h"

#include "base/allotment.h"
#include "base/blas_seats.h"
#include "base/counts.h"

#include <sched.h>
#include <stdatomic.h>

/* Several times what it costs to wake a thread, and far less than a time slice. */
#define SPIN_SECONDS 200e-6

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
static bool start_helper(pthread_t *thread, void *(*run)(void *), void *argument) {
    if (!blas_seat_try_take())
        return false;
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    if (!started)
        blas_seat_give_back();
    return started;
}

static void join_helper(pthread_t thread) {
    pthread_join(thread, NULL);
    blas_seat_give_back();
}

static void work_through(struct queue *queue) {
    int worker = queue->next_worker++;
    for (int64_t task = queue->next_task++; task < queue->tasks; task = queue->next_task++)
        queue->run(queue->shared, task, worker);
}

static void *help_queue(void *queue) {
    blas_set_openmp_threads(1);
    work_through(queue);
    return NULL;
}

void parallel_for(int workers, int64_t tasks, parallel_task *run, void *shared) {
    struct queue queue = {.run = run, .shared = shared, .tasks = tasks};
    pthread_t threads[MAX_WORKERS];
    int started = 0;
    while (started + 1 < workers && started + 1 < tasks &&
           start_helper(&threads[started], help_queue, &queue))
        started++;
    work_through(&queue);
    while (started > 0)
        join_helper(threads[--started]);
}

static bool helper_is_wanted(const struct team *team) {
    return team->unclaimed || team->dismissed;
}

static bool round_is_over(const struct team *team) {
    return !team->unfinished;
}

/* A helper offers its processor to others meanwhile. The leader does not: on a busy machine every
 * round would lose a time slice. */
static void wait_until(struct team *team, bool (*ready)(const struct team *), bool yields) {
    if (ready(team))
        return;
    for (double end = monotonic_seconds() + SPIN_SECONDS; monotonic_seconds() < end;) {
        if (ready(team))
            return;
        if (yields)
            sched_yield();
    }
    pthread_mutex_lock(&team->lock);
    team->sleepers++;
    while (!ready(team))
        pthread_cond_wait(&team->changed, &team->lock);
    team->sleepers--;
    pthread_mutex_unlock(&team->lock);
}

static void wake_sleepers(struct team *team) {
    if (!team->sleepers)
        return;
    pthread_mutex_lock(&team->lock);
    pthread_cond_broadcast(&team->changed);
    pthread_mutex_unlock(&team->lock);
}

/* A worker's own first task, or else the last of anyone's. */
static int choose_task(uint32_t unclaimed, int worker, int workers) {
    for (int task = worker; task < MAX_TEAM_TASKS; task += workers)
        if (unclaimed >> task & 1)
            return task;
    return MAX_TEAM_TASKS - 1 - __builtin_clz(unclaimed);
}

/* A claimed task keeps its round open, so `run` and `shared` stand still until it is finished. */
static void claim_tasks(struct team *team, int worker) {
    for (uint32_t unclaimed = team->unclaimed; unclaimed; unclaimed = team->unclaimed) {
        int task = choose_task(unclaimed, worker, team->workers);
        uint32_t bit = 1U << task;
        if (!(atomic_fetch_and(&team->unclaimed, ~bit) & bit))
            continue;
        team->run(team->shared, task, worker);
        if (atomic_fetch_and(&team->unfinished, ~bit) == bit && worker > 0)
            wake_sleepers(team);
    }
}

static void *help_team(void *argument) {
    struct team *team = argument;
    blas_set_openmp_threads(1);
    int worker = ++team->next_worker;
    while (!team->dismissed) {
        claim_tasks(team, worker);
        wait_until(team, helper_is_wanted, true);
    }
    return NULL;
}

void team_start(struct team *team, int workers) {
    *team = (struct team){
        .workers = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    while (team->workers < workers && start_helper(&team->helpers[team->workers], help_team, team))
        team->workers++;
}

void team_for(struct team *team, int tasks, parallel_task *run, void *shared) {
    if (team->workers == 1 || tasks == 1) {
        for (int task = 0; task < tasks; task++)
            run(shared, task, 0);
        return;
    }
    team->run = run;
    team->shared = shared;
    uint32_t all = UINT32_MAX >> (MAX_TEAM_TASKS - tasks);
    team->unfinished = all;
    team->unclaimed = all;
    wake_sleepers(team);
    claim_tasks(team, 0);
    wait_until(team, round_is_over, false);
}

void team_stop(struct team *team) {
    team->dismissed = true;
    wake_sleepers(team);
    for (int worker = 1; worker < team->workers; worker++)
        join_helper(team->helpers[worker]);
    pthread_cond_destroy(&team->changed);
    pthread_mutex_destroy(&team->lock);
}
