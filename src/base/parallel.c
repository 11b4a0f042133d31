#include "parallel.h"

#include "allotment.h"

#include <pthread.h>
#include <stdatomic.h>

struct queue {
    void (*run)(void *shared, int64_t task, int worker);
    void *shared;
    int64_t tasks;
    _Atomic int64_t next_task;
    _Atomic int next_worker;
};

int parallel_workers(void) {
    int count = allotted_cores();
    return count < MAX_WORKERS ? count : MAX_WORKERS;
}

int parallel_share(const struct context *cx) {
    int all = parallel_workers();
    return cx->workers > 0 && cx->workers < all ? cx->workers : all;
}

static void *work(void *argument) {
    struct queue *queue = argument;
    int worker = queue->next_worker++;
    for (int64_t task = queue->next_task++; task < queue->tasks; task = queue->next_task++)
        queue->run(queue->shared, task, worker);
    return NULL;
}

void parallel_for(int workers, int64_t tasks, void (*run)(void *shared, int64_t task, int worker),
                  void *shared) {
    struct queue queue = {.run = run, .shared = shared, .tasks = tasks};
    pthread_t threads[MAX_WORKERS];
    int started = 0;
    /* A thread that cannot start leaves its share to the others. */
    while (started + 1 < workers && started + 1 < tasks &&
           pthread_create(&threads[started], NULL, work, &queue) == 0)
        started++;
    work(&queue);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}
