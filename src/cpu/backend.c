/* Opens the CPU back end, and lays out its memory. */
#include "cpu/cpu.h"

#include "base/linalg.h"

void *cpu_alloc(struct context *cx, int64_t count, size_t size) {
    int64_t spare = 2 * (CACHE_LINE / (int64_t)size + 1);
    char *memory = context_alloc(cx, count + spare, size);
    return memory ? memory + -(uintptr_t)memory % CACHE_LINE : NULL;
}

/* With an odd number of lines from row to row, a column spreads over all the sets of a cache. */
struct extent cpu_extent(const struct cpu_backend *cpu, int64_t rows) {
    int64_t line = CACHE_LINE / (int64_t)cpu->arithmetic->bytes;
    int64_t lines = (cpu->base.width + line - 1) / line;
    return (struct extent){rows, lines * line, (lines | 1) * line};
}

void *cpu_matrix(const struct cpu_backend *cpu, int64_t rows) {
    return cpu_alloc(cpu->base.cx, rows * cpu_extent(cpu, rows).pitch, cpu->arithmetic->bytes);
}

static void close_backend(struct backend *self) {
    (void)self; /* the context owns all its memory */
    linalg_leave();
}

static const struct backend_ops cpu_ops = {
    .load = cpu_load,
    .scatter = cpu_scatter,
    .transform = cpu_transform,
    .plan_infomax = cpu_plan_infomax,
    .infomax_pass = cpu_infomax_pass,
    .plan_density = cpu_plan_density,
    .density = cpu_density,
    .side_sums = cpu_side_sums,
    .read = cpu_read,
    .close = close_backend,
};

enum status cpu_backend_open(struct context *cx, const struct options *options,
                             const struct data *shape, struct backend **backend) {
    struct cpu_backend *cpu = context_alloc(cx, 1, sizeof *cpu);
    if (!cpu)
        return FAIL_MEMORY(cx);
    cpu->base = (struct backend){
        .ops = &cpu_ops,
        .cx = cx,
        .device = "CPU",
        .engine = "openblas",
        .samples = shape->samples,
        .width = shape->channels,
    };
    cpu->arithmetic =
        options->precision == PRECISION_MIXED ? &arithmetic_in_float : &arithmetic_in_double;
    cpu->workers = parallel_share(cx);
    *backend = &cpu->base;
    TRY(linalg_enter(cx));
    enum status status = cpu_plan_samples(cpu);
    if (status != STATUS_OK)
        close_backend(&cpu->base);
    return status;
}
