/* For tests that are skipped where there is no GPU. */
#ifndef CUDAICA_TESTS_GPU_TEST_H
#define CUDAICA_TESTS_GPU_TEST_H

#include "api/device.h"

#include <stdio.h>

enum { SKIPPED = 77 };

/* Prints why. A GPU that is there but does not work is a failure, which the test will report. */
static inline bool lacks_gpu(void) {
    struct context cx = {0};
    struct device_choice choice;
    bool lacks =
        device_choose(&cx, &(struct options){.device = CUDAICA_DEVICE_AUTO},
                      &(struct data){.channels = 2, .samples = 100}, false, &choice) == STATUS_OK &&
        choice.card == CUDAICA_DEVICE_CPU;
    if (lacks)
        printf("skipped: %s\n", cx.messages.failure);
    context_release(&cx);
    return lacks;
}

#endif
