#include "base/context.h"

#include "base/os/process.h"

#include <stdio.h>

const char *out_of_memory_text(void) {
    return os_address_space_is_limited()
               ? "out of host memory, and ulimit -v or -d is set; raise the limit, or on a cluster "
                 "run on a compute node"
               : "out of host memory";
}

void *context_alloc(struct context *cx, int64_t count, size_t size) {
    return arena_alloc(&cx->arena, count, size);
}

double *context_doubles(struct context *cx, int64_t count) {
    return context_alloc(cx, count, sizeof(double));
}

char *context_format(struct context *cx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int64_t bytes = (int64_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = context_alloc(cx, bytes, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)bytes, format, arguments);
        va_end(arguments);
    }
    return text;
}

void context_release(struct context *cx) {
    arena_release(&cx->arena);
    cx->messages.warnings = NULL;
}

void context_say(struct context *cx, enum message_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    messages_say(&cx->messages, &cx->arena, kind, format, arguments);
    va_end(arguments);
}

void context_set_failure(struct context *cx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    messages_set_failure(&cx->messages, format, arguments);
    va_end(arguments);
}

bool context_must_stop(const struct context *cx) {
    return cx->stop.is_requested && cx->stop.is_requested(cx->stop.user);
}

enum status context_check_stop(struct context *cx) {
    return context_must_stop(cx) ? FAIL(cx, STATUS_INTERRUPTED, "interrupted") : STATUS_OK;
}

double monotonic_seconds(void) {
    return os_monotonic_seconds();
}

double lap_seconds(double *clock) {
    double began = *clock;
    *clock = monotonic_seconds();
    return *clock - began;
}
