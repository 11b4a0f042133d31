/* Numbered tasks shared among threads. Which thread runs a task varies, so a task's result must
 * depend on its number alone. */
#ifndef CUDAICA_PARALLEL_H
#define CUDAICA_PARALLEL_H

#include "context.h"

enum { MAX_WORKERS = 16 };

/* One for each processor that this process may use, up to MAX_WORKERS. */
int parallel_workers(void);

/* Those of them that one job may use. */
int parallel_share(const struct context *cx);

/* `worker` is below `workers`, and no two tasks have the same one at once. */
void parallel_for(int workers, int64_t tasks, void (*run)(void *shared, int64_t task, int worker),
                  void *shared);

#endif
