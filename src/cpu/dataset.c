/* The dataset and the trainers of the CPU back end, and the layout of their memory. */
#include "core/host_measures.h"
#include "cpu/cpu.h"
#include "cpu/describe/describe.h"

#include <string.h>

void *cpu_alloc(struct context *cx, int64_t count, size_t size) {
    int64_t spare = 2 * (CACHE_LINE / (int64_t)size + 1);
    char *memory = context_alloc(cx, count + spare, size);
    return memory ? memory + -(uintptr_t)memory % CACHE_LINE : NULL;
}

/* With an odd number of lines from row to row, a column spreads over all the sets of a cache. */
struct extent cpu_extent_of(int64_t rows, int64_t width, size_t element_bytes) {
    int64_t line = CACHE_LINE / (int64_t)element_bytes, lines = (width + line - 1) / line;
    return (struct extent){rows, lines * line, (lines | 1) * line};
}

struct extent cpu_extent(const struct cpu_trainer *cpu, int64_t rows) {
    return cpu_extent_of(rows, cpu->base.width, cpu->held.arithmetic->bytes);
}

void *cpu_matrix(const struct cpu_trainer *cpu, int64_t rows) {
    return cpu_alloc(cpu->base.cx, rows * cpu_extent(cpu, rows).pitch, cpu->held.arithmetic->bytes);
}

struct cpu_weights cpu_weights_alloc(const struct cpu_trainer *cpu) {
    return (struct cpu_weights){cpu_matrix(cpu, cpu->base.width),
                                context_doubles(cpu->base.cx, cpu->base.width)};
}

void cpu_weights_set(const struct cpu_trainer *cpu, const struct cpu_weights *working,
                     const double *weights) {
    int64_t n = cpu->base.width, pitch = cpu_extent(cpu, n).pitch;
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i < n; i++)
            working->column[i] = weights[i * n + j];
        cpu->held.arithmetic->from_doubles(cpu_element(cpu, working->transposed, j * pitch),
                                           working->column, n);
    }
}

void cpu_project_strip(const struct cpu_trainer *cpu, const struct cpu_weights *weights,
                       struct sample_range strip, void *scratch, void *projected) {
    const struct cpu_samples *held = &cpu->held;
    struct extent extent = cpu_extent(cpu, range_length(strip));
    for (int64_t t = 0; t < range_length(strip); t++)
        memcpy(cpu_element(cpu, scratch, t * extent.pitch), cpu_sample(held, strip.first + t),
               (size_t)held->width * held->arithmetic->bytes);
    held->arithmetic->multiply(&(struct product){extent, held->width, projected, scratch,
                                                 weights->transposed, .left_transposed = false});
}

static enum status resample(struct trainer *self, const int64_t *drawn) {
    ((struct cpu_trainer *)self)->held.drawn = drawn;
    return STATUS_OK;
}

static enum status scatter_components(struct trainer *self, double *sums) {
    const struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    cpu_scatter(&cpu->held, &cpu->scratch, sums);
    return STATUS_OK;
}

/* With a context of its own, so that the room for sorting is soon freed. Of `time_courses` and
 * `rule`, one is null. */
static enum status measure(struct context *cx, const struct cpu_samples *held,
                           const struct time_courses *time_courses, const struct score_rule *rule,
                           double *sums) {
    struct context scratch = {.stop = cx->stop, .workers = cx->workers};
    const struct data sphered = {held->width,  held->count,         held->arithmetic->bytes,
                                 held->values, .channel_stride = 1, .sample_stride = held->width};
    struct host_measures host = {&scratch, held->source ? held->source : &sphered,
                                 held->source ? held->mean : context_doubles(&scratch, held->width),
                                 .components = held->width};
    enum status status =
        time_courses ? host_describe(&host, time_courses) : host_score_products(&host, rule, sums);
    if (status != STATUS_OK)
        context_set_failure(cx, "%s", scratch.messages.failure);
    context_release(&scratch);
    return status;
}

static enum status describe_components(struct trainer *self,
                                       const struct time_courses *components) {
    return measure(self->cx, &((struct cpu_trainer *)self)->held, components, NULL, NULL);
}

static enum status score_products(struct trainer *self, const struct score_rule *rule,
                                  double *sums) {
    return measure(self->cx, &((struct cpu_trainer *)self)->held, NULL, rule, sums);
}

/* Its context owns all its memory. */
static void close_trainer(struct trainer *self) {
    cpu_stop_infomax(((struct cpu_trainer *)self)->infomax);
}

static const struct trainer_ops trainer_ops = {
    .resample = resample,
    .scatter = scatter_components,
    .side_sums = cpu_side_sums,
    .project = cpu_project,
    .describe = describe_components,
    .score_products = score_products,
    .open_signals = cpu_open_signals,
    .run_network = cpu_run_network,
    .plan_infomax = cpu_plan_infomax,
    .infomax_pass = cpu_infomax_pass,
    .plan_density = cpu_plan_density,
    .begin_density = cpu_begin_density,
    .end_density = cpu_end_density,
    .roughness = cpu_roughness,
    .plan_rough_density = cpu_plan_rough_density,
    .begin_rough_density = cpu_begin_rough_density,
    .plan_amica = cpu_plan_amica,
    .leave_out = cpu_leave_out,
    .histograms = cpu_histograms,
    .scores = cpu_scores,
    .log_densities = cpu_log_densities,
    .close = close_trainer,
};

struct cpu_dataset {
    struct dataset base;
    struct context *cx;
    struct cpu_samples held;
    struct cpu_scratch scratch;
};

static enum status load(struct dataset *self, const struct data *data, double *mean) {
    struct cpu_dataset *cpu = (struct cpu_dataset *)self;
    cpu->held.source = data;
    cpu_sum_columns(&cpu->held, &cpu->scratch, mean);
    for (int64_t i = 0; i < self->width; i++)
        mean[i] /= (double)self->samples;
    cpu->held.mean = mean;
    return STATUS_OK;
}

static enum status scatter_channels(struct dataset *self, double *sums) {
    const struct cpu_dataset *cpu = (struct cpu_dataset *)self;
    cpu_scatter(&cpu->held, &cpu->scratch, sums);
    return STATUS_OK;
}

static enum status describe_channels(struct dataset *self, const struct time_courses *channels) {
    const struct cpu_dataset *cpu = (struct cpu_dataset *)self;
    return measure(cpu->cx, &cpu->held, channels, NULL, NULL);
}

static enum status transform(struct dataset *self, const double *matrix, int64_t rows) {
    struct cpu_dataset *cpu = (struct cpu_dataset *)self;
    cpu->held.values = cpu_alloc(cpu->cx, self->samples * rows, cpu->held.arithmetic->bytes);
    if (!cpu->held.values)
        return FAIL_MEMORY(cpu->cx);
    cpu_transform(&cpu->held, &cpu->scratch, matrix, rows);
    self->map = (struct sphering_map){matrix, self->width};
    self->width = rows;
    return STATUS_OK;
}

static enum status open_trainer(const struct dataset *self, struct context *cx,
                                const struct options *options, struct trainer **trainer) {
    (void)options;
    struct cpu_trainer *cpu = context_alloc(cx, 1, sizeof *cpu);
    if (!cpu)
        return FAIL_MEMORY(cx);
    cpu->base = (struct trainer){
        &trainer_ops,    cx, "openblas", self->samples, .width = self->width, .map = self->map,
        .can_sort = true};
    cpu->held = ((const struct cpu_dataset *)self)->held;
    *trainer = &cpu->base;
    return cpu_scratch_alloc(cx, &cpu->held, &cpu->scratch);
}

static void close_dataset(struct dataset *self) {
    (void)self; /* its context owns all its memory */
}

static const struct dataset_ops dataset_ops = {
    .load = load,
    .scatter = scatter_channels,
    .describe = describe_channels,
    .transform = transform,
    .open_trainer = open_trainer,
    .close = close_dataset,
};

enum status cpu_dataset_open(struct context *cx, const struct options *options,
                             const struct data *shape, struct dataset **dataset) {
    struct cpu_dataset *cpu = context_alloc(cx, 1, sizeof *cpu);
    if (!cpu)
        return FAIL_MEMORY(cx);
    const struct arithmetic *arithmetic =
        options->precision == PRECISION_MIXED ? &arithmetic_in_float : &arithmetic_in_double;
    cpu->base = (struct dataset){&dataset_ops, "CPU", .can_sort = true, .samples = shape->samples,
                                 .width = shape->channels};
    cpu->cx = cx;
    cpu->held = (struct cpu_samples){
        .count = shape->samples,
        .width = shape->channels,
        .mean = context_doubles(cx, shape->channels), /* zeros, until it is known */
        .arithmetic = arithmetic,
        .parts = cpu_count_parts(shape->samples, shape->channels),
    };
    *dataset = &cpu->base;
    return cpu_scratch_alloc(cx, &cpu->held, &cpu->scratch);
}
