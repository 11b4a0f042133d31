/* What every step of one job shares: its memory, its failure, its warnings and its observer.
 * Nothing below src/cli prints, exits or keeps global state, so jobs can share a process. */
#ifndef CUDAICA_CONTEXT_H
#define CUDAICA_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The values are the command's exit statuses, and must never change. */
enum status {
    STATUS_OK = 0,
    STATUS_SYSTEM = 1,
    STATUS_SCRIPT = 2,
    STATUS_DATA = 3,
    STATUS_GPU = 4,
    STATUS_CONVERGENCE = 5,
    STATUS_OUTPUT = 6,
    STATUS_SOME_FAILED = 7, /* of the jobs of a batch */
    STATUS_INTERRUPTED = 8,
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        enum status tried = (call);                                                                \
        if (tried != STATUS_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

enum { MESSAGE_BYTES = 10000 }; /* room for two paths of PATH_MAX */

struct job;
struct decomposition;
struct pass_progress;

/* Any callback may be null. */
struct observer {
    void *user;
    void (*note)(void *user, const char *text);
    void (*warning)(void *user, const char *text);
    void (*remark)(void *user, const char *text);
    void (*training)(void *user, const struct job *effective, const struct decomposition *so_far);
    void (*pass)(void *user, const struct pass_progress *progress);
};

struct warning {
    struct warning *next;
    bool is_remark; /* worth knowing, but no reason to doubt the result */
    char text[];
};

/* Starts as all zeros, plus an observer. */
struct context {
    struct observer observer;
    int workers; /* the most threads that the job may use; 0 is one per processor allotted */
    char failure[MESSAGE_BYTES];
    struct warning *warnings; /* oldest first */
    struct allocation *allocations;
    bool exhausted;
    struct checkpoint *checkpoint;
    bool (*stop_requested)(void);          /* null if nobody can ask */
    void (*postpone_signals)(bool begins); /* null, or keeps them from ending the process */
    bool in_batch;                 /* so the job's keys are meant for other recordings too */
    struct json_t *output_digests; /* null, or an object that gets one for each output written */
};

/* Zeroed memory that lives until context_release. On failure it returns null and sets
 * `exhausted`, so that a group of allocations needs one check. */
void *context_alloc(struct context *cx, int64_t count, size_t size);
double *context_doubles(struct context *cx, int64_t count);
PRINTF_LIKE(2) char *context_format(struct context *cx, const char *format, ...);
void context_release(struct context *cx);

PRINTF_LIKE(2) void context_note(struct context *cx, const char *format, ...);
PRINTF_LIKE(2) void context_warn(struct context *cx, const char *format, ...);
PRINTF_LIKE(2) void context_remark(struct context *cx, const char *format, ...);
PRINTF_LIKE(2) void context_set_failure(struct context *cx, const char *format, ...);

/* Records the message and yields the status. Macros, so that analysers see the value. */
#define FAIL(cx, status, ...) (context_set_failure(cx, __VA_ARGS__), (status))
#define FAIL_MEMORY(cx) FAIL(cx, STATUS_SYSTEM, "out of host memory")

/* Long loops ask, and give up with STATUS_INTERRUPTED. */
bool context_must_stop(const struct context *cx);
enum status context_check_stop(struct context *cx);

double monotonic_seconds(void);

#endif
