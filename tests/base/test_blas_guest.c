/* linalg_enter and linalg_leave from several threads, on whichever OpenBLAS is loaded. */
#include "base/blas_seats.h"
#include "base/linalg.h"
#include "base/parallel.h"

#include <cblas.h>
#include <float.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { JOBS = 4, ROUNDS = 20, TASKS = 4, HOST_THREADS = 3 };

static _Atomic int callers, faults;

static bool long_double_is_whole(void) {
    volatile long double one = 1, sum = one + LDBL_EPSILON;
    return sum > one;
}

/* As on Windows. New threads inherit it. */
static void narrow_the_x87(void) {
#ifdef __x86_64__
    __asm__ volatile("fldcw %0" : : "m"((uint16_t){0x27F}));
#endif
}

static void stand_in_for_blas(void *shared, int64_t task, int worker) {
    (void)shared, (void)task, (void)worker;
    faults += ++callers > parallel_limit();
    faults += openblas_get_num_threads() != 1 || blas_set_openmp_threads(1) != 1;
    faults += !long_double_is_whole();
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    callers--;
}

static void *run_jobs(void *unused) {
    struct context cx = {0};
    for (int round = 0; round < ROUNDS; round++) {
        faults += linalg_enter(&cx) != STATUS_OK;
        faults += linalg_enter(&cx) != STATUS_OK;
        linalg_leave();
        parallel_for(TASKS, TASKS, stand_in_for_blas, NULL);
        struct team team;
        team_start(&team, TASKS);
        team_for(&team, TASKS, stand_in_for_blas, NULL);
        team_stop(&team);
        linalg_leave();
    }
    return unused;
}

int main(void) {
    openblas_set_num_threads(HOST_THREADS);
    int before = openblas_get_num_threads();
    narrow_the_x87();
    bool was_whole = long_double_is_whole();
    pthread_t threads[JOBS];
    for (int job = 0; job < JOBS; job++)
        if (pthread_create(&threads[job], NULL, run_jobs, NULL) != 0)
            return 1;
    run_jobs(NULL);
    for (int job = 0; job < JOBS; job++)
        pthread_join(threads[job], NULL);

    faults += long_double_is_whole() != was_whole;
    bool restored =
        openblas_get_num_threads() == before && blas_set_openmp_threads(before) == before;
    bool serial_is_alone = openblas_get_parallel() != OPENBLAS_SEQUENTIAL || parallel_limit() == 1;
    printf("%s: %d faults; the host's threads were %srestored\n", openblas_get_config(), faults,
           restored ? "" : "not ");
    return faults || !restored || !serial_is_alone;
}
