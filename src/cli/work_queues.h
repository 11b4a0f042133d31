/* How many work queues CUDA makes. It must be told before it starts. */
#ifndef CUDAICA_CLI_WORK_QUEUES_H
#define CUDAICA_CLI_WORK_QUEUES_H

#include "base/os/command.h"

/* Each adds to CUDA's start, and each stream wants one of its own. Those for copies cost twice as
 * much, and only small matrices are copied. */
static inline void choose_work_queues(bool has_several_trainers) {
    os_default_variable("CUDA_DEVICE_MAX_CONNECTIONS", has_several_trainers ? "16" : "2");
    os_default_variable("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "1");
}

#endif
