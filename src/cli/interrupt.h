/* Turns signals into a request to stop. */
#ifndef CUDAICA_INTERRUPT_H
#define CUDAICA_INTERRUPT_H

#include "context.h"

/* From now on SIGTERM, SIGINT and SIGUSR1 make context_must_stop true. */
void interrupt_gently(struct context *cx);

#endif
