/* A signal may land on any thread, including those of OpenBLAS and CUDA, so a thread's mask cannot
 * hold it back. Handlers can. */
#include "cli/interrupt.h"
#include "formats/staged_file.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool signalled, had_ctrl_c;
static atomic_int postponements, fatal_signal;

static void end_now(void) {
    signal(fatal_signal, SIG_DFL);
    raise(fatal_signal);
    _exit(128 + fatal_signal); /* a container's first process survives its own signals */
}

static void end_when_safe(int number) {
    fatal_signal = number;
    if (postponements == 0)
        end_now();
}

static void end_postponement(void) {
    if (--postponements == 0 && fatal_signal)
        end_now();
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
            pause();
    }
}

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER};
    sigaction(number, &action, NULL);
}

void interrupt_between_results(void) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction inherited;
        if (sigaction(fatal[i], NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
            handle(fatal[i], end_when_safe);
    }
    staged_guard_commits(postpone_signals);
}

static void remember(int number) {
    signalled = true;
    if (number == SIGINT && atomic_exchange(&had_ctrl_c, true))
        end_when_safe(number);
}

static bool was_signalled(void *unused) {
    (void)unused;
    return signalled;
}

void interrupt_gently(struct context *cx) {
    handle(SIGTERM, remember);
    handle(SIGUSR1, remember);
    handle(SIGINT, remember);
    cx->stop.is_requested = was_signalled;
}
