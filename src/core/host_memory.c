#include "core/host_memory.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "base/os/process.h"
#include "base/parallel.h"
#include "core/stability/clustering.h"

#include <math.h>

enum status check_allotment(struct context *cx, double needed_bytes,
                            const struct memory_allotment *memory) {
    double needed = needed_bytes / 1e6;
    if (needed_bytes > (double)memory->group_limit)
        return FAIL(cx, STATUS_SYSTEM,
                    "the job needs %.0f MB of host memory, and its control group allows %.0f MB; "
                    "ask for more (with Slurm, --mem; with PBS, -l mem; with Docker, --memory)",
                    needed, (double)memory->group_limit / 1e6);
    if (needed_bytes > (double)memory->address_room)
        return FAIL(cx, STATUS_SYSTEM,
                    "the job needs %.0f MB of host memory, and ulimit -v or -d leaves %.0f MB; "
                    "raise the limit, or on a cluster run on a compute node",
                    needed, (double)memory->address_room / 1e6);
    /* No refusal: there may be swap space, and not every site enforces its scheduler's figure. */
    if (needed_bytes > (double)memory->free_bytes)
        context_warn(cx,
                     "the job needs %.0f MB of host memory, and %.0f MB are free or allotted; if "
                     "it is killed, give it more (with Slurm, --mem)",
                     needed, (double)memory->free_bytes / 1e6);
    return STATUS_OK;
}

/* Square matrices, of which each part of a sum over the samples has its own. */
static double run_bytes(const struct options *options, double channels, double samples) {
    const struct workload *work = &options->workload;
    double parts = fmin(32, samples / channels / 32);
    return (work->matrices + work->matrices_per_part * parts) * channels * channels *
               sizeof(double) +
           work->component_bytes * channels + work->sample_bytes * samples;
}

/* The other runs under way with their draws, each bootstrap's matrices, and their clustering. */
static double ensemble_bytes(const struct options *options, double channels, double samples) {
    int64_t threads = options->threads ? options->threads : parallel_workers();
    double at_once = (double)smaller(options_runs(options), threads);
    double n = options->pca > 0 ? (double)options->pca : channels;
    double rows = options->bootstraps ? (double)(options->bootstraps + 1) * n : 0;
    return at_once * (run_bytes(options, channels, samples) + samples * sizeof(int64_t)) +
           4 * rows * channels * sizeof(double) + clustering_bytes(rows, n);
}

/* What a job holds besides its samples, roughly: the program, the samples drawn to check the
 * result, and its runs. */
static double working_bytes(const struct options *options, double channels, double samples) {
    const double program = 16e6, drawn = fmin(samples, 8192);
    return program + drawn * channels * sizeof(double) + run_bytes(options, channels, samples) +
           (options_runs(options) > 1 ? ensemble_bytes(options, channels, samples) : 0);
}

/* The caller's samples, and the copy that is prepared for training, whose rows each have an origin
 * and marks. */
static double sample_bytes(const struct options *options, const struct data *shape) {
    const struct data *recording = data_recording(shape);
    double row = (double)shape->channels * (double)shape->element_bytes;
    double held = fmax(row * (double)recording->samples, (double)recording->reading_bytes);
    if (!shape->source)
        return held;
    double rows =
        (double)shape->samples * (double)options->decimate / (double)options_copied_step(options);
    return held + rows * (row + 2 * sizeof(int64_t));
}

double host_bytes_needed(const struct options *options, const struct data *shape,
                         size_t copy_element_bytes) {
    double channels = (double)shape->channels, samples = (double)shape->samples;
    double values = channels * samples, element = (double)shape->element_bytes;
    double needed = sample_bytes(options, shape) + values * (double)copy_element_bytes +
                    working_bytes(options, channels, samples);
    /* The time courses that host_measures.c holds at once. */
    if (options->quality)
        needed += fmin(values * sizeof(float), 0.4 * values * element + 32e6);
    return needed;
}

enum status check_host_memory(struct context *cx, const struct options *options,
                              const struct data *shape, size_t copy_element_bytes) {
    double needed = host_bytes_needed(options, shape, copy_element_bytes);
    double installed = (double)os_installed_bytes();
    if (needed > installed)
        return FAIL(cx, STATUS_SYSTEM,
                    "the data need %.1f GB of host memory, and this machine has %.1f GB",
                    needed / 1e9, installed / 1e9);
    TRY(linalg_enter(cx)); /* OpenBLAS's buffers come out of the same allotment */
    struct memory_allotment memory = allotted_memory();
    linalg_leave();
    if (shape->values) { /* the caller's samples have had their share */
        int64_t held =
            shape->channels * data_recording(shape)->samples * (int64_t)shape->element_bytes;
        memory.address_room += smaller(held, UNLIMITED - memory.address_room);
        memory.free_bytes += smaller(held, UNLIMITED - memory.free_bytes);
    }
    return check_allotment(cx, needed, &memory);
}
