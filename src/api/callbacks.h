/* The caller's callbacks, as a solver sees them. */
#ifndef CUDAICA_API_CALLBACKS_H
#define CUDAICA_API_CALLBACKS_H

#include "api/call.h"
#include "solvers/training.h"

struct hooks callbacks_as_hooks(struct call *call);

#endif
