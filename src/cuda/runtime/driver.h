/* The few calls to CUDA's driver that its runtime cannot make for us. */
#ifndef CUDAICA_CUDA_RUNTIME_DRIVER_H
#define CUDAICA_CUDA_RUNTIME_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

/* Holds a card's context and tells its free memory; -1 if it cannot. Unlike the runtime's hold,
 * this one can be given up without resetting the card under others who use it. */
int64_t driver_hold_card(int card);
void driver_release_card(int card);

#endif
