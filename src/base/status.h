/* How a step says that it failed. */
#ifndef CUDAICA_BASE_STATUS_H
#define CUDAICA_BASE_STATUS_H

/* The values are the command's exit statuses, and must never change. */
enum status {
    STATUS_OK = 0,
    STATUS_SYSTEM = 1,
    STATUS_SCRIPT = 2,
    STATUS_DATA = 3,
    STATUS_GPU = 4,
    STATUS_CONVERGENCE = 5,
    STATUS_OUTPUT = 6,
    STATUS_SOME_FAILED = 7, /* of the jobs of a batch */
    STATUS_INTERRUPTED = 8,
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        enum status tried = (call);                                                                \
        if (tried != STATUS_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

#endif
