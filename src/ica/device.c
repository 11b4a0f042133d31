/* Opens the back end that a job asks for. */
#include "allotment.h"
#include "gpu.h"

#include <unistd.h>

enum status check_host_memory(struct context *cx, const struct recording *shape,
                              size_t bytes_per_value) {
    double needed = (double)shape->channels * (double)shape->samples * (double)bytes_per_value;
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (needed > installed)
        return FAIL(cx, STATUS_SYSTEM,
                    "the data need %.1f GB of host memory, and this machine has %.1f GB",
                    needed / 1e9, installed / 1e9);
    /* No refusal: there may be swap space, and not every site enforces Slurm's figure. */
    double allotted = (double)allotted_bytes();
    if (needed > allotted)
        context_warn(cx,
                     "the data need %.0f MB of host memory, and %.0f MB are free or allotted; if "
                     "the job is killed, give it more (with Slurm, --mem)",
                     needed / 1e6, allotted / 1e6);
    return STATUS_OK;
}

static enum status open_cpu(struct context *cx, const struct job *job,
                            const struct recording *shape, struct backend **backend) {
    TRY(check_host_memory(cx, shape,
                          shape->element_bytes + (job->precision == PRECISION_MIXED
                                                      ? sizeof(float)
                                                      : sizeof(double))));
    return cpu_backend_open(cx, job, shape, backend);
}

enum status backend_open(struct context *cx, const struct job *job, const struct recording *shape,
                         struct backend **backend) {
    if (job->device == DEVICE_CPU)
        return open_cpu(cx, job, shape, backend);

    struct gpu_facts facts;
    int card;
    TRY(check_host_memory(cx, shape, shape->element_bytes));
    TRY(gpu_find_facts(cx, job->device >= 0 ? job->device : EVERY_CARD, &facts));
    TRY(gpu_choose_card(cx, &facts, job_device_wanted(job), gpu_least_bytes(job, shape), &card));
    if (card == DEVICE_CPU) {
        context_warn(cx, "running on the CPU, because %s", cx->failure);
        return open_cpu(cx, job, shape, backend);
    }
    TRY(gpu_release_cards(cx, &facts, card));
    return gpu_backend_open(cx, &facts, card, job, shape, backend);
}
