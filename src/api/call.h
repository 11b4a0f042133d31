/* One call into the library. It borrows the thread from the host, and gives it back as it was: for
 * each callback, and at the end. */
#ifndef CUDAICA_API_CALL_H
#define CUDAICA_API_CALL_H

#include "api/options.h"

#include <pthread.h>

struct call {
    struct context *cx;
    const cudaica_options *options;         /* never null */
    struct options values;                  /* a copy of theirs, to resolve */
    const struct prepared_samples *samples; /* in a training */

    pthread_t thread;
    void *host_locale;
    void *host_gpu_context, *own_gpu_context;
    bool holds_blas;
    _Atomic bool is_cancelled;
};

/* The context then speaks to the options' callbacks. */
void call_begin(struct call *call, struct context *cx, const cudaica_options *options);

/* Before any BLAS or LAPACK; see linalg_enter. */
enum status call_use_blas(struct call *call);

/* Takes the call's status, and keeps the message of a failure for cudaica_error. */
cudaica_status call_end(struct call *call, enum status status);

/* A whole call whose work fills a new result, which the caller gets even if the work fails. */
cudaica_status call_for_figures(const cudaica_options *options,
                                enum status (*work)(struct call *call, cudaica_result *figures),
                                cudaica_result **figures);

/* Around a callback. */
void call_pause(struct call *call);
void call_resume(struct call *call);

/* For a function too small to need a call. */
PRINTF_LIKE(2) cudaica_status call_refuse(enum status status, const char *format, ...);

#endif
