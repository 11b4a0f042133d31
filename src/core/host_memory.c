#include "core/host_memory.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "base/os/process.h"
#include "base/parallel.h"
#include "core/host_measures.h"
#include "core/prepare/prepare.h"
#include "core/prepare/slabs.h"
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

/* The caller's array, or what its reader holds. */
static double source_bytes(const struct data *recording) {
    double whole = (double)data_sample_bytes(recording) * (double)recording->samples;
    return fmax(recording->reader.read && !recording->values ? 0 : whole,
                (double)recording->reading_bytes);
}

/* The store is freed once the samples are sphered, and a slab before. */
static double cpu_bytes(const struct options *options, const struct data *shape) {
    const struct data *recording = data_recording(shape);
    double values = (double)shape->channels * (double)shape->samples;
    double store = prepare_needs_store(shape) ? values * (double)shape->element_bytes : 0;
    double slab = options->decimate > 1 ? (double)data_sample_bytes(shape) *
                                              (double)slab_rows(recording, options->highpass,
                                                                slab_usual_rows(recording))
                                        : 0;
    double sphered = values * (double)options_element_bytes(options);
    double sorting = options->quality ? fmin(values * sizeof(float),
                                             host_measures_bytes(shape->channels, shape->samples))
                                      : 0;
    return fmax(store + fmax(fmax(slab, sorting), sphered), sphered + sorting);
}

/* Doubles that are sphered into floats cannot lie in their place. */
static double streamed_bytes(const struct options *options, const struct data *shape) {
    size_t element = options_element_bytes(options);
    return (double)shape->channels * (double)shape->samples *
           (double)(element + (shape->element_bytes > element ? shape->element_bytes : 0));
}

double host_bytes_needed(const struct options *options, const struct data *shape,
                         enum sample_place place) {
    const struct data *recording = data_recording(shape);
    double samples = (double)recording->samples, values = (double)shape->channels * samples;
    double screening = fmin(values, 64e6) + 2 * samples; /* its sums and marks, and the upload */
    return source_bytes(recording) + screening +
           working_bytes(options, (double)shape->channels, (double)shape->samples) +
           (place == SAMPLES_ON_CPU     ? cpu_bytes(options, shape)
            : place == SAMPLES_STREAMED ? streamed_bytes(options, shape)
                                        : 0);
}

enum status check_host_memory(struct context *cx, const struct options *options,
                              const struct data *shape, enum sample_place place) {
    double needed = host_bytes_needed(options, shape, place);
    double installed = (double)os_installed_bytes();
    if (needed > installed)
        return FAIL(cx, STATUS_SYSTEM,
                    "the data need %.1f GB of host memory, and this machine has %.1f GB",
                    needed / 1e9, installed / 1e9);
    TRY(linalg_enter(cx)); /* OpenBLAS's buffers come out of the same allotment */
    struct memory_allotment memory = allotted_memory();
    linalg_leave();
    if (data_recording(shape)->values) { /* the caller's samples have had their share */
        int64_t held =
            shape->channels * data_recording(shape)->samples * (int64_t)shape->element_bytes;
        memory.address_room += smaller(held, UNLIMITED - memory.address_room);
        memory.free_bytes += smaller(held, UNLIMITED - memory.free_bytes);
    }
    return check_allotment(cx, needed, &memory);
}
