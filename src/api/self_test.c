/* Whether a device computes rightly: it must agree with one thread of the CPU, and must unmix a
 * known mixture. The CPU itself runs on several threads for this, which shows a BLAS that is not
 * thread-safe. */
#include "api/call.h"
#include "api/mixture.h"
#include "api/result.h"

#include <math.h>

#define MOST_DIFFERENCE 1e-9
#define MOST_DISTANCE 0.02

enum { THREADS = 4 };

static enum status measure(struct call *call, double *difference, double *distance) {
    struct context *cx = call->cx;
    int64_t device = call->values.device, engine = call->values.engine;
    struct mixture mixture;
    struct decomposition expected, result;
    const char *few_passes = "lrate 1e-4\nblocksize 400\nmaxsteps 3";
    TRY(call_use_blas(call));
    TRY(mixture_make(cx, 19, 20000, &mixture));
    cx->workers = 1;
    TRY(mixture_decompose(cx, &mixture, few_passes, CUDAICA_DEVICE_CPU, ENGINE_AUTO, &expected));
    cx->workers = THREADS;
    TRY(mixture_decompose(cx, &mixture, few_passes, device, engine, &result));
    *difference = decomposition_difference(&expected, &result);
    cx->workers = 0;
    TRY(mixture_decompose(cx, &mixture, "lrate 5e-4\nannealstep 0.8\nstop 1e-5", device, engine,
                          &result));
    TRY(mixture_distance(cx, &mixture, &result, distance));
    if (*difference <= MOST_DIFFERENCE && *distance <= MOST_DISTANCE)
        return STATUS_OK;
    return FAIL(cx, result.on_gpu ? STATUS_GPU : STATUS_SYSTEM,
                "wrong numbers: %.1e from one thread of the CPU (at most %g is right), and %.3f "
                "from the true "
                "mixing (at most %g); rebuild cudaica against the libraries that it runs with, and "
                "check LD_LIBRARY_PATH",
                *difference, MOST_DIFFERENCE, *distance, MOST_DISTANCE);
}

cudaica_status cudaica_self_test(const cudaica_options *options, cudaica_result **figures) {
    struct context cx = {0};
    struct call call;
    double difference = NAN, distance = NAN;
    call_begin(&call, &cx, options);
    enum status status = measure(&call, &difference, &distance);
    *figures = result_new();
    if (*figures) {
        result_put_number(*figures, "difference_from_cpu", difference);
        result_put_number(*figures, "amari_distance", distance);
    }
    if (status == STATUS_OK)
        status = result_finish(&cx, figures);
    cudaica_status ended = call_end(&call, status);
    context_release(&cx);
    return ended;
}
