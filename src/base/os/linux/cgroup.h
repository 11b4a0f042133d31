/* The control groups of this process, by which containers and schedulers enforce their limits. */
#ifndef CUDAICA_CGROUP_H
#define CUDAICA_CGROUP_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct cgroup {
    char folder[PATH_MAX];
    size_t mount_length; /* of the start of `folder` that names the topmost visible group */
    int version;         /* 1 or 2 */
};

/* The process's own group for a controller, such as "memory"; false if none is mounted. `root`
 * comes before every path. */
bool cgroup_find(const char *root, const char *controller, struct cgroup *group);

/* Moves to the parent, whose limits hold too; false at the top. */
bool cgroup_ascend(struct cgroup *group);

#endif
