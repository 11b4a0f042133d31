/* The CPU back end's data and the operations on all of them. */
#include "cpu.h"

#include <cblas.h>
#include <string.h>

static int chunk_length(const struct backend *self, int64_t first) {
    return (int)(self->samples - first < CPU_CHUNK_SAMPLES ? self->samples - first
                                                           : CPU_CHUNK_SAMPLES);
}

static enum status load(struct backend *self, const struct recording *recording, double *mean) {
    double *data = ((struct cpu_backend *)self)->data;
    int64_t width = self->width;
    memset(mean, 0, (size_t)width * sizeof *mean);
    for (int64_t t = 0; t < self->samples; t++)
        for (int64_t i = 0; i < width; i++)
            mean[i] += recording_value(recording, t * width + i);
    for (int64_t i = 0; i < width; i++)
        mean[i] /= (double)self->samples;
    for (int64_t t = 0; t < self->samples; t++)
        for (int64_t i = 0; i < width; i++)
            data[t * width + i] = recording_value(recording, t * width + i) - mean[i];
    return STATUS_OK;
}

static enum status scatter(struct backend *self, double *sums) {
    const double *data = ((struct cpu_backend *)self)->data;
    int64_t width = self->width;
    for (int64_t first = 0; first < self->samples; first += CPU_CHUNK_SAMPLES)
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)width, chunk_length(self, first), 1,
                    data + first * width, (int)width, first ? 1 : 0, sums, (int)width);
    for (int64_t i = 0; i < width; i++)
        for (int64_t j = 0; j < i; j++)
            sums[i * width + j] = sums[j * width + i];
    return STATUS_OK;
}

static enum status transform(struct backend *self, const double *matrix, int64_t rows) {
    struct cpu_backend *cpu = (struct cpu_backend *)self;
    int width = (int)self->width;
    for (int64_t first = 0; first < self->samples; first += CPU_CHUNK_SAMPLES) {
        int length = chunk_length(self, first);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, length, (int)rows, width, 1,
                    cpu->data + first * width, width, matrix, width, 0, cpu->chunk, (int)rows);
        memcpy(cpu->data + first * rows, cpu->chunk, (size_t)(length * rows) * sizeof(double));
    }
    self->width = rows;
    return STATUS_OK;
}

static enum status side_sums(struct backend *self, struct side_sums *sums) {
    const double *data = ((struct cpu_backend *)self)->data;
    memset(sums, 0, (size_t)self->width * sizeof *sums);
    for (int64_t t = 0; t < self->samples; t++)
        for (int64_t i = 0; i < self->width; i++) {
            double value = data[t * self->width + i], negative = value < 0;
            sums[i].positive_squares += (1 - negative) * value * value;
            sums[i].negative_squares += negative * value * value;
            sums[i].negative_count += negative;
        }
    return STATUS_OK;
}

static enum status read_samples(struct backend *self, int64_t first, int64_t count,
                                double *values) {
    memcpy(values, ((struct cpu_backend *)self)->data + first * self->width,
           (size_t)(count * self->width) * sizeof *values);
    return STATUS_OK;
}

static void close_backend(struct backend *self) {
    (void)self; /* the context owns all its memory */
}

static const struct backend_ops cpu_ops = {
    .load = load,
    .scatter = scatter,
    .transform = transform,
    .plan_infomax = cpu_plan_infomax,
    .infomax_pass = cpu_infomax_pass,
    .plan_density = cpu_plan_density,
    .density = cpu_density,
    .side_sums = side_sums,
    .read = read_samples,
    .close = close_backend,
};

enum status cpu_backend_open(struct context *cx, const struct job *job,
                             const struct recording *shape, struct backend **backend) {
    (void)job;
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
    cpu->data = context_doubles(cx, shape->samples * shape->channels);
    cpu->chunk = context_doubles(cx, CPU_CHUNK_SAMPLES * shape->channels);
    *backend = &cpu->base;
    return cx->exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
