#include "interrupt.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool signalled;

static void remember(int number) {
    (void)number;
    signalled = true;
}

static bool was_signalled(void) {
    return signalled;
}

void interrupt_gently(struct context *cx) {
    struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    action.sa_flags |= (int)SA_RESETHAND; /* a second Ctrl-C ends the process at once */
    sigaction(SIGINT, &action, NULL);
    cx->stop_requested = was_signalled;
}
