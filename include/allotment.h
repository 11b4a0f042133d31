/* How much of the machine this process may use. Slurm confines jobs only where a site asks it to,
 * so its variables count as well as the kernel's limits. */
#ifndef CUDAICA_ALLOTMENT_H
#define CUDAICA_ALLOTMENT_H

#include <stdint.h>

int allotted_cores(void);

/* Host memory that is free for jobs now. */
int64_t allotted_bytes(void);

/* The most host memory that this process has held; 0 if unknown. */
int64_t peak_host_bytes(void);

#endif
