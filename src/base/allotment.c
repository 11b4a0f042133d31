#include "allotment.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A limit of 0 is unknown. */
static int64_t at_most(int64_t amount, int64_t limit) {
    return limit > 0 && limit < amount ? limit : amount;
}

static int64_t variable(const char *name) {
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : 0;
}

static int64_t number_after(const char *label, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char line[256];
    int64_t number = 0;
    while (!number && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtoll(line + strlen(label), NULL, 10);
    fclose(file);
    return number;
}

int allotted_cores(void) {
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    cores = at_most(cores, variable("SLURM_CPUS_ON_NODE"));
    return (int)at_most(cores, variable("SLURM_CPUS_PER_TASK"));
}

int64_t allotted_bytes(void) {
    const int64_t megabyte = 1 << 20;
    int64_t bytes = at_most(INT64_MAX, 1024 * number_after("MemAvailable:", "/proc/meminfo"));
    bytes = at_most(bytes, number_after("", "/sys/fs/cgroup/memory.max")); /* a container's */
    bytes = at_most(bytes, megabyte * variable("SLURM_MEM_PER_NODE"));
    return at_most(bytes, megabyte * variable("SLURM_MEM_PER_CPU") * allotted_cores());
}

/* getrusage would count the peak of the process that forked this one, such as MATLAB. */
int64_t peak_host_bytes(void) {
    return 1024 * number_after("VmHWM:", "/proc/self/status");
}
