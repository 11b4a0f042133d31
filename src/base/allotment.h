/* How much of the machine this process may use. A scheduler confines jobs only where a site asks it
 * to, so its variables count as well as the kernel's limits. */
#ifndef CUDAICA_ALLOTMENT_H
#define CUDAICA_ALLOTMENT_H

#include <stdint.h>

#define UNLIMITED INT64_MAX

struct memory_allotment {
    int64_t group_limit;  /* the kernel kills a process whose control group holds more */
    int64_t address_room; /* what ulimit -v and -d leave; an allocation past it fails */
    int64_t free_bytes;   /* within those, and within what a scheduler granted */
};

/* `root` comes before /proc and /sys in every path. It is "" outside tests. */
struct memory_allotment allotted_memory_under(const char *root);
int allotted_cores_under(const char *root);

struct memory_allotment allotted_memory(void);
int allotted_cores(void);

/* Host memory that is free for jobs now. */
int64_t allotted_bytes(void);

/* The most host memory that this process has held; 0 if unknown. */
int64_t peak_host_bytes(void);

#endif
