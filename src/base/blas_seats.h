/* Which threads may call OpenBLAS at once. Each needs a seat, and there are enough for all, except:
 * - a serial build of OpenBLAS is not thread-safe, and has one seat;
 * - each caller takes a buffer, which OpenBLAS retries for ever if ulimit -v or -d refuses it.
 *   Under such a limit, the seats are the buffers that could be set aside at the start.
 *
 * Jobs come here through linalg_enter, and their helper threads through parallel.c. */
#ifndef CUDAICA_BLAS_SEATS_H
#define CUDAICA_BLAS_SEATS_H

#include <stdbool.h>
#include <stdint.h>

/* Address space, of which little is touched: the largest default buffer, and a margin. */
#define BLAS_BUFFER_BYTES ((int64_t)130 << 20)

/* INT_MAX without a restriction, and 0 if a limit leaves no room for any buffer. The first call
 * sets the buffers aside, so it should come before other threads start to allocate. */
int blas_seat_count(void);

/* Waits for a seat; there must be some. OpenBLAS uses no threads of its own while any is taken. */
void blas_seat_take(void);

/* For a helper of a seated thread: false if no seat is free. */
bool blas_seat_try_take(void);
void blas_seat_give_back(void);

/* OpenMP counts threads for each calling thread apart, so every thread sets its own count to 1.
 * Returns the earlier count. Does nothing unless OpenBLAS was built with OpenMP. */
int blas_set_openmp_threads(int count);

/* The settings that each thread has for itself, and that OpenBLAS heeds. */
struct blas_thread_settings {
    int openmp_threads;
    uint16_t x87_control;
};

/* Makes this thread compute as every other does. Returns what to restore. */
struct blas_thread_settings blas_prepare_thread(void);
void blas_restore_thread(struct blas_thread_settings earlier);

#endif
