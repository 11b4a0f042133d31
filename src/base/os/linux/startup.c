/* Keeps OpenBLAS from preparing a thread for each processor, which it does before main. We never
 * use those threads. They would catch our signals, end the process under ulimit -u, and wait for
 * ever for their buffers under ulimit -v.
 *
 * Only the command links this file: a library must leave its host's OpenBLAS alone. */
#include "base/blas_seats.h"
#include "base/context.h"

#include <alloca.h>
#include <cblas.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static cpu_set_t allowed;
static bool is_confined;

/* OpenBLAS counts the processors that the process may run on. Setting OPENBLAS_NUM_THREADS would
 * not do: the C library starts after this, and discards changes to the environment. */
static void confine_to_one_processor(void) {
    unsigned current; /* sched_getcpu crashes this early under glibc 2.28 */
    if (syscall(SYS_getcpu, &current, NULL, NULL) != 0 ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(current, &one);
    is_confined = sched_setaffinity(0, sizeof one, &one) == 0;
}

/* The OpenMP flavour heeds only this variable. Returns if it is set, or cannot be. */
static void restart_with_one_openmp_thread(char **arguments, char **environment) {
    static char setting[] = "OMP_NUM_THREADS=1";
    size_t count = 0;
    while (environment[count])
        count++;
    if (count > 0 && strcmp(environment[0], setting) == 0)
        return;
    char **changed = (char **)alloca((count + 2) * sizeof *changed);
    changed[0] = setting; /* the first of two settings counts */
    for (size_t i = 0; i <= count; i++)
        changed[i + 1] = environment[i];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the path as a number */
    execve((const char *)getauxval(AT_EXECFN), arguments, changed);
}

/* That flavour takes one buffer as it starts, even for one thread. */
static void require_room_for_a_buffer(void) {
    void *room =
        mmap(NULL, BLAS_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
        fputs("cudaica: error: ulimit -v or -d leaves too little memory for OpenBLAS to start; "
              "raise the limit, or on a cluster run on a compute node\n",
              stderr);
        _exit(STATUS_SYSTEM);
    }
    munmap(room, BLAS_BUFFER_BYTES);
}

static void before_libraries(int count, char **arguments, char **environment) {
    (void)count;
    if (openblas_get_parallel() == OPENBLAS_THREAD)
        confine_to_one_processor();
    if (openblas_get_parallel() == OPENBLAS_OPENMP) {
        require_room_for_a_buffer();
        restart_with_one_openmp_thread(arguments, environment);
    }
}

typedef void initialiser(int count, char **arguments, char **environment);
__attribute__((used, section(".preinit_array"))) static initialiser *const hook = before_libraries;

__attribute__((constructor)) static void after_libraries(void) {
    if (is_confined)
        (void)sched_setaffinity(0, sizeof allowed, &allowed);
}
