/* Numbered tasks shared among threads. Which thread runs a task varies, so a task's result must
 * depend on its number alone. */
#ifndef CUDAICA_PARALLEL_H
#define CUDAICA_PARALLEL_H

#include "base/context.h"
#include "base/os/process.h"

enum { MAX_WORKERS = 16, MAX_TEAM_TASKS = 32 };

/* `worker` is below the number of workers, and no two tasks have the same one at once. */
typedef void parallel_task(void *shared, int64_t task, int worker);

/* The most threads that can compute at once, over all jobs: INT_MAX, unless OpenBLAS is a serial
 * build or ulimit -v or -d is set. Under such a limit, the first call takes their memory. */
int parallel_limit(void);

/* One for each processor that this process may use, up to MAX_WORKERS and that limit. */
int parallel_workers(void);

/* That many, or the context's own count. */
int parallel_share(const struct context *cx);

void parallel_for(int workers, int64_t tasks, parallel_task *run, void *shared);

enum { APART_BYTES = 128 }; /* processors fetch cache lines in pairs */

/* A worker watches its own queue alone, so a round disturbs nobody who has no task in it. */
struct worker_queue {
    char apart[APART_BYTES];
    _Atomic uint64_t unclaimed; /* a bit for each task, below the number of their round */
    _Atomic int asleep;
    _Atomic bool dismissed;
};

/* Threads that stay for many rounds of tasks, each too short to start a thread for. Nobody waits
 * for a thread that holds no task, so one that lacks a processor holds nothing up. */
struct team {
    int workers; /* with the caller, who is worker 0; the rest is private */
    _Atomic int next_worker;
    struct os_helper helpers[MAX_WORKERS];
    uint32_t round;
    _Atomic int busy_workers;
    parallel_task *run;
    void *shared;
    _Atomic int unfinished;
    struct worker_queue queues[MAX_WORKERS];
    char apart[APART_BYTES];
};

void team_start(struct team *team, int workers);

/* Runs 1 to MAX_TEAM_TASKS tasks. Unless it falls behind, worker w gets the tasks w, w + workers
 * and so on, and finds their data in its cache. */
void team_for(struct team *team, int tasks, parallel_task *run, void *shared);
void team_stop(struct team *team);

#endif
