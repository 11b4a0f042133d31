/* A signal may land on any thread, including those of OpenBLAS and CUDA, so a thread's mask cannot
 * hold it back. Handlers can. */
#include "cli/interrupt.h"
#include "base/os/command.h"
#include "base/os/process.h"
#include "formats/staged_file.h"

#include <stdatomic.h>

static atomic_bool signalled, had_ctrl_c;
static atomic_int postponements, fatal_signal;

static void end_when_safe(int number) {
    fatal_signal = number;
    if (postponements == 0)
        os_die_of(fatal_signal);
}

static void end_postponement(void) {
    if (--postponements == 0 && fatal_signal)
        os_die_of(fatal_signal);
}

static void postpone_signals(bool begins) {
    if (!begins) {
        end_postponement();
        return;
    }
    postponements++;
    if (fatal_signal) { /* too late to begin: another thread may be ending the process */
        end_postponement();
        for (;;)
            os_sleep(1);
    }
}

void interrupt_between_results(void) {
    os_handle_fatal_signals(end_when_safe);
    staged_guard_commits(postpone_signals);
}

static void remember(int number) {
    signalled = true;
    if (os_signal_is_ctrl_c(number) && atomic_exchange(&had_ctrl_c, true))
        end_when_safe(number);
}

static bool was_signalled(void *unused) {
    (void)unused;
    return signalled;
}

void interrupt_gently(struct context *cx) {
    os_handle_stop_requests(remember);
    cx->stop.is_requested = was_signalled;
}
