/* What signals do to the command. */
#ifndef CUDAICA_INTERRUPT_H
#define CUDAICA_INTERRUPT_H

#include "base/context.h"

/* From now on a signal that ends the process waits until no results are being put in place. */
void interrupt_between_results(void);

/* From now on SIGTERM, SIGINT and SIGUSR1 make context_must_stop true. */
void interrupt_gently(struct context *cx);

#endif
