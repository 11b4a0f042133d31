/* The limits of containers and schedulers, read from simulated /proc and /sys trees. */
#include "core/gpu.h"
#include "core/host_memory.h"

#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MB ((int64_t)1 << 20)
#define EXPECT(condition) expect(condition, #condition, __LINE__)

#define UNIFIED_MOUNT "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
#define V1_NO_LIMIT "9223372036854771712\n"

static char root[PATH_MAX];
static int failures;

static void expect(bool holds, const char *condition, int line) {
    if (!holds)
        printf("line %d: not so: %s\n", line, condition);
    failures += !holds;
}

static void put(const char *name, const char *text) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + strlen(root), '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    if (!file)
        abort();
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

/* Runs a case on a machine with 8,000 MB free, no swap and no scheduler. */
static void simulate(void (*scenario)(void)) {
    strcpy(root, "allotment-XXXXXX");
    if (!mkdtemp(root))
        abort();
    clearenv();
    put("proc/meminfo", "MemTotal: 16384000 kB\nMemAvailable: 8192000 kB\nSwapTotal: 0 kB\n");
    scenario();
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static bool memory_is(int64_t group_limit, int64_t free_bytes) {
    struct memory_allotment memory = allotted_memory_under(root);
    return memory.group_limit == group_limit && memory.free_bytes == free_bytes;
}

static bool cores_are(int most) {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    return allotted_cores_under(root) == (most < CPU_COUNT(&allowed) ? most : CPU_COUNT(&allowed));
}

static void bare_machine(void) {
    EXPECT(memory_is(UNLIMITED, 8000 * MB));
    EXPECT(cores_are(INT_MAX));
}

/* Slurm sets the limit on the job, above the group that holds the process. */
static void slurm_on_version_2(void) {
    put("proc/self/cgroup", "0::/slurm/job_7/step_0\n");
    put("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" UNIFIED_MOUNT);
    put("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
    put("sys/fs/cgroup/slurm/job_7/step_0/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/slurm/job_8/memory.max", "1048576\n");
    bare_machine();
    put("sys/fs/cgroup/slurm/job_7/memory.max", "524288000\n");
    put("sys/fs/cgroup/slurm/job_7/memory.stat", "anon_thp 0\nanon 104857600\nfile 314572800\n");
    EXPECT(memory_is(500 * MB, 400 * MB));
    put("sys/fs/cgroup/slurm/memory.high", "209715200\n");
    EXPECT(memory_is(500 * MB, 200 * MB));

    put("proc/meminfo", "MemAvailable: 8192000 kB\nSwapTotal: 1024000 kB\n");
    EXPECT(memory_is(1500 * MB, 200 * MB));
    put("sys/fs/cgroup/slurm/job_7/memory.swap.max", "0\n");
    EXPECT(memory_is(500 * MB, 200 * MB));

    put("sys/fs/cgroup/slurm/cpu.max", "250000 100000\n");
    EXPECT(cores_are(2));
    put("sys/fs/cgroup/slurm/job_7/cpu.max", "50000 100000\n");
    EXPECT(cores_are(1));
}

static void pbs_on_version_1(void) {
    put("proc/self/cgroup", "5:cpuset:/other\n4:memory:/pbs/7.head\n2:cpu,cpuacct:/pbs\n0::/\n");
    put("proc/self/mountinfo",
        "26 23 0:22 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
        "27 23 0:23 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "28 23 0:24 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "29 23 0:25 / /sys/fs/cgroup/memory rw shared:10 - cgroup cgroup rw,memory\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", V1_NO_LIMIT);
    put("sys/fs/cgroup/cpu,cpuacct/pbs/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu,cpuacct/pbs/cpu.cfs_period_us", "100000\n");
    bare_machine();
    put("sys/fs/cgroup/memory/pbs/7.head/memory.limit_in_bytes", "524288000\n");
    put("sys/fs/cgroup/memory/pbs/7.head/memory.stat", "rss 1\ntotal_rss 104857600\n");
    EXPECT(memory_is(500 * MB, 400 * MB));
    put("proc/meminfo", "MemAvailable: 8192000 kB\nSwapTotal: 1024000 kB\n");
    put("sys/fs/cgroup/memory/pbs/7.head/memory.memsw.limit_in_bytes", "629145600\n");
    EXPECT(memory_is(600 * MB, 400 * MB));
    put("sys/fs/cgroup/cpu,cpuacct/pbs/cpu.cfs_quota_us", "100000\n");
    EXPECT(cores_are(1));
}

/* The group is named by its path on the host, and mounted by itself. */
static void docker_on_version_1(void) {
    put("proc/self/cgroup", "4:memory:/docker/abc\n");
    put("proc/self/mountinfo",
        "28 23 0:25 /docker/ab /elsewhere ro - cgroup cgroup rw,memory\n"
        "29 23 0:25 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "314572800\n");
    put("sys/fs/cgroup/memory.limit_in_bytes", "1\n");
    EXPECT(memory_is(300 * MB, 300 * MB));
}

static void docker_on_version_2(void) {
    put("proc/self/cgroup", "0::/\n");
    put("proc/self/mountinfo", UNIFIED_MOUNT);
    put("sys/fs/cgroup/memory.max", "314572800\n");
    put("sys/fs/cgroup/cpu.max", "150000 100000\n");
    EXPECT(memory_is(300 * MB, 300 * MB));
    EXPECT(cores_are(1));
}

static void schedulers_that_do_not_enforce(void) {
    setenv("SLURM_MEM_PER_NODE", "0", 1);
    setenv("NCPUS", "1", 1); /* too common a name to count outside PBS */
    bare_machine();
    setenv("PBS_JOBID", "7.head", 1);
    EXPECT(cores_are(1));
    setenv("PBS_RESC_MEM", "734003200", 1);
    EXPECT(memory_is(UNLIMITED, 700 * MB));
    setenv("SLURM_MEM_PER_CPU", "600", 1);
    EXPECT(memory_is(UNLIMITED, 600 * MB));
    setenv("SLURM_MEM_PER_NODE", "500", 1);
    EXPECT(memory_is(UNLIMITED, 500 * MB));
    clearenv();
    setenv("PBS_NUM_PPN", "1", 1);
    EXPECT(cores_are(1));
}

/* Of a job that needs 100 MB. */
static bool outcome_is(struct memory_allotment memory, enum status status, const char *phrase) {
    struct context cx = {0};
    bool right = check_allotment(&cx, 100e6, &memory) == status;
    const char *said = cx.messages.warnings ? cx.messages.warnings->text : cx.messages.failure;
    right &= phrase ? strstr(said, phrase) != NULL : !*said;
    context_release(&cx);
    return right;
}

static void only_enforced_limits_refuse(void) {
    const int64_t little = 99000000, enough = 100000000;
    EXPECT(outcome_is((struct memory_allotment){enough, enough, enough}, STATUS_OK, NULL));
    EXPECT(outcome_is((struct memory_allotment){UNLIMITED, UNLIMITED, little}, STATUS_OK,
                      "99 MB are free"));
    EXPECT(outcome_is((struct memory_allotment){little, UNLIMITED, little}, STATUS_SYSTEM,
                      "control group allows 99 MB"));
    EXPECT(outcome_is((struct memory_allotment){UNLIMITED, little, little}, STATUS_SYSTEM,
                      "ulimit -v or -d leaves 99 MB"));
}

static void a_gpu_short_of_host_memory_names_the_cure(void) {
    struct context cx = {0};
    struct gpu_facts facts = {.driver = DRIVER_FAULTY, .error = "out of memory"};
    EXPECT(gpu_check_driver(&cx, &facts) == STATUS_GPU && !strstr(cx.messages.failure, "ulimit"));
    facts.address_space_is_limited = true;
    EXPECT(gpu_check_driver(&cx, &facts) == STATUS_GPU && strstr(cx.messages.failure, "ulimit -v"));

    context_set_failure(&cx, "cannot pin");
    EXPECT(gpu_explain_no_streaming(&cx, &(struct options){.maxmemory = MB}) == STATUS_GPU);
    EXPECT(strstr(cx.messages.failure, "cannot pin") && strstr(cx.messages.failure, "WSL2"));
    EXPECT(strstr(cx.messages.failure, "raise maxmemory") &&
           strstr(cx.messages.failure, "precision mixed"));
    context_set_failure(&cx, "cannot pin");
    gpu_explain_no_streaming(&cx, &(struct options){.precision = PRECISION_MIXED});
    EXPECT(!strstr(cx.messages.failure, "maxmemory") &&
           !strstr(cx.messages.failure, "precision mixed"));
}

int main(void) {
    simulate(bare_machine);
    simulate(slurm_on_version_2);
    simulate(pbs_on_version_1);
    simulate(docker_on_version_1);
    simulate(docker_on_version_2);
    simulate(schedulers_that_do_not_enforce);
    only_enforced_limits_refuse();
    a_gpu_short_of_host_memory_names_the_cure();
    return failures != 0;
}
