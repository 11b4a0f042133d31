/* What the user sees of a job: the log on standard output, warnings and errors on standard error.
 */
#ifndef CUDAICA_CONSOLE_H
#define CUDAICA_CONSOLE_H

#include "cli/progress_bar.h"
#include "job/run.h"
#include "report/verdict.h"

/* Starts as all zeros, plus the job. */
struct console {
    const struct job *job;
    double training_began;
    int64_t passes_seen; /* by this process: restarts add to them, and a checkpoint does not */
    bool input_is_known; /* else a script may yet turn up on standard input */
    bool draws_bar;
    struct progress_bar bar;
    double earlier_figures[32]; /* of the latest passes, by pass number, for the estimate */
};

struct listener console_listener(struct console *console);
struct watcher console_watcher(struct console *console);
void console_error(struct console *console, const char *text);

#endif
