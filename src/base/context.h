/* What every step of one piece of work is given: where to take memory, where to say things, and
 * how it may run. A context belongs to one thread. */
#ifndef CUDAICA_CONTEXT_H
#define CUDAICA_CONTEXT_H

#include "base/arena.h"
#include "base/messages.h"
#include "base/status.h"

#ifdef __clang__
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#else /* for Windows, GCC's plain printf is that of the C library before C99 */
#define PRINTF_LIKE(position) __attribute__((format(gnu_printf, position, (position) + 1)))
#endif

/* Helper threads ask too. */
struct stop {
    bool (*is_requested)(void *user); /* null if nobody can ask for it */
    void *user;
};

/* Starts as all zeros. */
struct context {
    struct arena arena;
    struct messages messages;
    struct stop stop;
    int workers; /* the most threads that the work may use; 0 is one per processor allotted */
};

/* Zeroed memory that lives until context_release, or null. */
void *context_alloc(struct context *cx, int64_t count, size_t size);
double *context_doubles(struct context *cx, int64_t count);
PRINTF_LIKE(2) char *context_format(struct context *cx, const char *format, ...);
void context_release(struct context *cx);

PRINTF_LIKE(3)
void context_say(struct context *cx, enum message_kind kind, const char *format, ...);
#define context_log(cx, ...) context_say(cx, MESSAGE_LOG, __VA_ARGS__)
#define context_note(cx, ...) context_say(cx, MESSAGE_NOTE, __VA_ARGS__)
#define context_warn(cx, ...) context_say(cx, MESSAGE_WARNING, __VA_ARGS__)

PRINTF_LIKE(2) void context_set_failure(struct context *cx, const char *format, ...);

/* Records the message and yields the status. Macros, so that analysers see the value. */
#define FAIL(cx, status, ...) (context_set_failure(cx, __VA_ARGS__), (status))
#define FAIL_MEMORY(cx) FAIL(cx, STATUS_SYSTEM, "%s", out_of_memory_text())

/* Names the limit, where one is set. It takes no memory itself. */
const char *out_of_memory_text(void);

/* Long loops ask, and give up with STATUS_INTERRUPTED. */
bool context_must_stop(const struct context *cx);
enum status context_check_stop(struct context *cx);

double monotonic_seconds(void);

/* The time since `*clock`, which restarts. */
double lap_seconds(double *clock);

#endif
