/* How many work queues CUDA makes. It must be told before it starts. */
#ifndef CUDAICA_CLI_WORK_QUEUES_H
#define CUDAICA_CLI_WORK_QUEUES_H

#include "base/os/command.h"

/* Each queue makes CUDA slower to start, but streams that share one cannot overlap. One queue for
 * copies is enough, since training copies only small matrices. */
static inline void choose_work_queues(bool has_several_trainers) {
    os_default_variable("CUDA_DEVICE_MAX_CONNECTIONS", has_several_trainers ? "16" : "2");
    os_default_variable("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "1");
}

#endif
