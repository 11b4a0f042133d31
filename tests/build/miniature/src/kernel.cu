#include "kernel.h"

__global__ void clear(double *value) {
#ifdef PROVOKE_WARNING
    int unused;
#endif
    *value = 0;
}

void launch_clear(double *value) {
    clear<<<1, 1>>>(value);
}
