#include "base/allotment.h"

#include "base/counts.h"
#include "base/os/linux/cgroup.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define KILOBYTE ((int64_t)1 << 10)
#define MEGABYTE ((int64_t)1 << 20)

/* More than any machine has. Version 1 of control groups writes "no limit" as such a number. */
#define BOUNDLESS ((int64_t)1 << 60)

static int64_t limit_from(const char *text, int64_t unit) {
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return end == text || number < 0 || number >= BOUNDLESS / unit ? UNLIMITED : number * unit;
}

/* Schedulers write 0 for the whole node. */
static int64_t limit_in_variable(const char *name, int64_t unit) {
    const char *text = getenv(name);
    int64_t limit = text ? limit_from(text, unit) : 0;
    return limit ? limit : UNLIMITED;
}

enum { LINE_BYTES = 256 };

/* The rest of the first line that starts with `label`; "" if there is none. */
static const char *text_after(const char *label, const char *folder, const char *name,
                              char line[LINE_BYTES]) {
    char path[PATH_MAX + LINE_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return "";
    bool found = false;
    while (!found && fgets(line, LINE_BYTES, file))
        found = strncmp(line, label, strlen(label)) == 0;
    fclose(file);
    return found ? line + strlen(label) : "";
}

static int64_t limit_in_file(const char *folder, const char *name) {
    char line[LINE_BYTES];
    return limit_from(text_after("", folder, name, line), 1);
}

/* 0 if unknown. */
static int64_t number_after(const char *label, const char *folder, const char *name) {
    char line[LINE_BYTES];
    return strtoll(text_after(label, folder, name, line), NULL, 10);
}

/* A quota is processor time per period. Threads beyond it would all be stopped in turn. */
static int64_t cores_of_group(const struct cgroup *group) {
    char line[LINE_BYTES];
    int64_t quota, period;
    if (group->version == 2) {
        const char *text = text_after("", group->folder, "cpu.max", line);
        quota = limit_from(text, 1);
        period = limit_from(text + strcspn(text, " "), 1);
    } else {
        quota = limit_in_file(group->folder, "cpu.cfs_quota_us");
        period = limit_in_file(group->folder, "cpu.cfs_period_us");
    }
    return quota == UNLIMITED || period == 0 ? UNLIMITED : larger(1, quota / period);
}

int allotted_cores_under(const char *root) {
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    struct cgroup group;
    for (bool more = cgroup_find(root, "cpu", &group); more; more = cgroup_ascend(&group))
        cores = smaller(cores, cores_of_group(&group));
    cores = smaller(cores, limit_in_variable("SLURM_CPUS_ON_NODE", 1));
    cores = smaller(cores, limit_in_variable("SLURM_CPUS_PER_TASK", 1));
    cores = smaller(cores, limit_in_variable("PBS_NUM_PPN", 1)); /* Torque */
    if (getenv("PBS_JOBID"))
        cores = smaller(cores, limit_in_variable("NCPUS", 1)); /* OpenPBS and PBS Professional */
    return (int)cores;
}

/* A group that may swap is slowed at its limit, and killed only when its swap space is full too.
 * Cached files are given up on demand, so they count as free. */
static void apply_groups(const char *root, struct memory_allotment *memory) {
    int64_t resident = UNLIMITED, with_swap = UNLIMITED;
    int64_t swap = KILOBYTE * number_after("SwapTotal:", root, "proc/meminfo");
    struct cgroup group;
    for (bool more = cgroup_find(root, "memory", &group); more; more = cgroup_ascend(&group)) {
        const char *folder = group.folder;
        bool unified = group.version == 2;
        int64_t limit = limit_in_file(folder, unified ? "memory.max" : "memory.limit_in_bytes");
        resident = smaller(resident, limit);
        if (unified) {
            swap = smaller(swap, limit_in_file(folder, "memory.swap.max"));
            limit = smaller(limit, limit_in_file(folder, "memory.high"));
        } else {
            with_swap = smaller(with_swap, limit_in_file(folder, "memory.memsw.limit_in_bytes"));
        }
        if (limit != UNLIMITED) {
            int64_t held = number_after(unified ? "anon " : "total_rss ", folder, "memory.stat");
            memory->free_bytes = smaller(memory->free_bytes, larger(0, limit - held));
        }
    }
    memory->group_limit = resident == UNLIMITED ? UNLIMITED : smaller(resident + swap, with_swap);
}

static int64_t room_under_rlimit(int resource, const char *usage_label, const char *root) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= (rlim_t)BOUNDLESS)
        return UNLIMITED;
    int64_t used = KILOBYTE * number_after(usage_label, root, "proc/self/status");
    return larger(0, (int64_t)limit.rlim_cur - used);
}

static int64_t bytes_from_scheduler(const char *root) {
    int64_t bytes = smaller(limit_in_variable("SLURM_MEM_PER_NODE", MEGABYTE),
                            limit_in_variable("PBS_RESC_MEM", 1));
    if (!getenv("SLURM_MEM_PER_CPU"))
        return bytes;
    return smaller(bytes,
                   limit_in_variable("SLURM_MEM_PER_CPU", MEGABYTE * allotted_cores_under(root)));
}

struct memory_allotment allotted_memory_under(const char *root) {
    char line[LINE_BYTES];
    struct memory_allotment memory = {
        .address_room = smaller(room_under_rlimit(RLIMIT_AS, "VmSize:", root),
                                room_under_rlimit(RLIMIT_DATA, "VmData:", root)),
        .free_bytes = limit_from(text_after("MemAvailable:", root, "proc/meminfo", line), KILOBYTE),
    };
    apply_groups(root, &memory);
    memory.free_bytes =
        smaller(memory.free_bytes, smaller(memory.address_room, bytes_from_scheduler(root)));
    return memory;
}

struct memory_allotment allotted_memory(void) {
    return allotted_memory_under("");
}

int allotted_cores(void) {
    return allotted_cores_under("");
}

int64_t allotted_bytes(void) {
    return allotted_memory().free_bytes;
}

/* getrusage would count the peak of the process that forked this one, such as MATLAB. */
int64_t peak_host_bytes(void) {
    return KILOBYTE * number_after("VmHWM:", "", "proc/self/status");
}
