#include "base/blas_seats.h"

#include "base/allotment.h"
#include "base/counts.h"
#include "base/os/process.h"

#include <cblas.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

/* OpenBLAS exports its pool of buffers, but no header declares it. Its DLL for Windows, which has
 * no ulimit, does not. */
__attribute__((weak)) void *blas_memory_alloc(int position);
__attribute__((weak)) void blas_memory_free(void *buffer);

enum { MOST_BUFFERS = 32 }; /* every build's pool holds at least 50 */

/* A buffer, a stack, and the arena that malloc gives a thread. */
#define THREAD_BYTES (BLAS_BUFFER_BYTES + ((int64_t)72 << 20))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t seat_freed = PTHREAD_COND_INITIALIZER;
static int seats, taken;
static int host_threads; /* OpenBLAS's thread count before the first seat was taken */

/* A freed buffer stays in the pool, so this many callers never allocate another. */
static void set_buffers_aside(int count) {
    void *buffers[MOST_BUFFERS];
    for (int i = 0; i < count; i++)
        buffers[i] = blas_memory_alloc(0);
    for (int i = 0; i < count; i++)
        blas_memory_free(buffers[i]);
}

/* Under a limit, threads get a quarter of the room, and the samples the rest. */
static int make_seats(void) {
    int most = openblas_get_parallel() == OPENBLAS_SEQUENTIAL ? 1 : INT_MAX;
    int64_t room = allotted_memory().address_room;
    if (room == UNLIMITED)
        return most;
    if (room < BLAS_BUFFER_BYTES)
        return 0;
    most = (int)smaller(most, smaller(MOST_BUFFERS, larger(1, room / 4 / THREAD_BYTES)));
    set_buffers_aside(most);
    return most;
}

int blas_seat_count(void) {
    pthread_mutex_lock(&lock);
    if (seats == 0)
        seats = make_seats();
    int count = seats;
    pthread_mutex_unlock(&lock);
    return count;
}

static bool take(bool waits) {
    int count = blas_seat_count();
    pthread_mutex_lock(&lock);
    while (waits && taken == count)
        pthread_cond_wait(&seat_freed, &lock);
    bool is_free = taken < count;
    if (is_free && taken++ == 0) {
        host_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    pthread_mutex_unlock(&lock);
    return is_free;
}

void blas_seat_take(void) {
    take(true);
}

bool blas_seat_try_take(void) {
    return take(false);
}

void blas_seat_give_back(void) {
    pthread_mutex_lock(&lock);
    if (--taken == 0)
        openblas_set_num_threads(host_threads);
    pthread_cond_signal(&seat_freed);
    pthread_mutex_unlock(&lock);
}

/* The flavour is chosen when the program starts, so OpenMP cannot be linked beforehand. */
int blas_set_openmp_threads(int count) {
    if (openblas_get_parallel() != OPENBLAS_OPENMP)
        return count;
    void *getter = os_find_function(NULL, "omp_get_max_threads");
    void *setter = os_find_function(NULL, "omp_set_num_threads");
    if (!getter || !setter)
        return count;
    int (*get)(void);
    void (*set)(int);
    memcpy(&get, &getter, sizeof get);
    memcpy(&set, &setter, sizeof set);
    int earlier = get();
    set(count);
    return earlier;
}

/* OpenBLAS sums its norms on the x87. Linux lets that round to 64 bits, and Windows to 53, except
 * on the first thread of a program from mingw. Returns the earlier control word. */
static uint16_t set_x87_control(uint16_t control) {
    uint16_t earlier = control;
#ifdef __x86_64__
    __asm__ volatile("fnstcw %0" : "=m"(earlier));
    __asm__ volatile("fldcw %0" : : "m"(control));
#endif
    return earlier;
}

struct blas_thread_settings blas_prepare_thread(void) {
    enum { X87_AS_ON_LINUX = 0x37F };
    return (struct blas_thread_settings){blas_set_openmp_threads(1),
                                         set_x87_control(X87_AS_ON_LINUX)};
}

void blas_restore_thread(struct blas_thread_settings earlier) {
    blas_set_openmp_threads(earlier.openmp_threads);
    set_x87_control(earlier.x87_control);
}
