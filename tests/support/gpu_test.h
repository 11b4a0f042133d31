/* For tests that are skipped where there is no GPU. */
#ifndef CUDAICA_TESTS_GPU_TEST_H
#define CUDAICA_TESTS_GPU_TEST_H

#include "api/device.h"
#include "base/linalg.h"

#include <stdio.h>
#include <string.h>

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

/* `--brief` asks for the first few problems, which suit compute-sanitizer. */
static inline bool is_brief(int argc, char **argv) {
    return argc > 1 && strcmp(argv[1], "--brief") == 0;
}

/* Gives the exit status. */
static inline int check_on_gpu(size_t problem_count,
                               enum status (*check)(struct context *cx, size_t problem)) {
    if (lacks_gpu())
        return SKIPPED;
    struct context cx = {0};
    int failures = linalg_enter(&cx) != STATUS_OK;
    for (size_t problem = 0; problem < problem_count; problem++) {
        bool failed = check(&cx, problem) != STATUS_OK;
        printf(" problem %zu: %s\n", problem, failed ? cx.messages.failure : "agrees");
        failures += failed;
        context_release(&cx);
    }
    return failures > 0;
}

#endif
