#include "api/call.h"

#include "api/result.h"
#include "base/linalg.h"
#include "base/os/process.h"
#include "core/gpu.h"

#include <pthread.h>
#include <stdio.h>

_Static_assert((int)STATUS_SCRIPT == CUDAICA_ERROR_OPTION &&
                   (int)STATUS_INTERRUPTED == CUDAICA_CANCELLED &&
                   (int)MESSAGE_NOTE == CUDAICA_NOTE && (int)MESSAGE_WARNING == CUDAICA_WARNING,
               "the public values are the private ones");

static _Thread_local char last_error[MESSAGE_BYTES];

int cudaica_api_version(void) {
    return CUDAICA_API_VERSION;
}

const char *cudaica_version(void) {
    return PACKAGE_VERSION;
}

const char *cudaica_error(void) {
    return last_error;
}

cudaica_status call_refuse(enum status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return (cudaica_status)status;
}

void call_pause(struct call *call) {
    call->own_gpu_context = gpu_current_context();
    gpu_set_current_context(call->host_gpu_context);
    os_restore_locale(call->host_locale);
}

void call_resume(struct call *call) {
    call->host_locale = os_use_plain_locale();
    call->host_gpu_context = gpu_current_context();
    gpu_set_current_context(call->own_gpu_context);
}

static void pass_on(void *user, enum message_kind kind, const char *text) {
    struct call *call = user;
    call_pause(call);
    call->options->on_message(call->options->message_user, (cudaica_message)kind, text);
    call_resume(call);
}

/* Helper threads get the last answer. */
static bool ask_to_cancel(void *user) {
    struct call *call = user;
    if (!call->is_cancelled && pthread_equal(pthread_self(), call->thread)) {
        call_pause(call);
        call->is_cancelled = call->options->on_cancel(call->options->cancel_user) != 0;
        call_resume(call);
    }
    return call->is_cancelled;
}

void call_begin(struct call *call, struct context *cx, const cudaica_options *options) {
    options = options_or_defaults(options);
    *call = (struct call){cx, options, options->values, .thread = pthread_self()};
    call->host_locale = os_use_plain_locale();
    call->host_gpu_context = gpu_current_context();
    cx->messages.listener = (struct listener){options->on_message ? pass_on : NULL, call};
    cx->stop = (struct stop){options->on_cancel ? ask_to_cancel : NULL, call};
    cx->workers = (int)options->values.threads;
}

enum status call_use_blas(struct call *call) {
    TRY(linalg_enter(call->cx));
    call->holds_blas = true;
    return STATUS_OK;
}

cudaica_status call_end(struct call *call, enum status status) {
    if (call->holds_blas)
        linalg_leave();
    call->cx->messages.listener = (struct listener){0};
    call->cx->stop = (struct stop){0};
    call_pause(call);
    return status == STATUS_OK ? CUDAICA_OK : call_refuse(status, "%s", call->cx->messages.failure);
}

cudaica_status call_for_figures(const cudaica_options *options,
                                enum status (*work)(struct call *call, cudaica_result *figures),
                                cudaica_result **figures) {
    struct context cx = {0};
    struct call call;
    call_begin(&call, &cx, options);
    *figures = result_new();
    enum status status = *figures ? work(&call, *figures) : STATUS_OK;
    if (status == STATUS_OK)
        status = result_finish(&cx, figures);
    cudaica_status ended = call_end(&call, status);
    context_release(&cx);
    return ended;
}
