/* The activations are made a few components at a time, so that they need little memory. */
#include "report/measures/measures.h"

#include "base/counts.h"
#include "base/parallel.h"

#include <cblas.h>

enum { CHUNK = 256, CHUNKS_PER_TASK = 8 }; /* samples */

struct work {
    const struct recording *recording;
    const struct fit *result;
    struct measures *measures;
    const double *unmixing, *means;
    int64_t first, width; /* the components in hand */
    float *activations;   /* samples x width */
    double *chunks;       /* for each worker: CHUNK x channels, then CHUNK x MOST_SERIES */
    float *signals;       /* for each worker: samples */
};

static void centre_sample(const struct work *work, int64_t t, double *centred) {
    int64_t channels = work->recording->channels;
    if (work->recording->element_bytes == sizeof(double)) {
        const double *values = (const double *)work->recording->values + t * channels;
#pragma omp simd
        for (int64_t i = 0; i < channels; i++)
            centred[i] = values[i] - work->means[i];
    } else {
        const float *values = (const float *)work->recording->values + t * channels;
#pragma omp simd
        for (int64_t i = 0; i < channels; i++)
            centred[i] = values[i] - work->means[i];
    }
}

static void unmix_chunks(void *shared, int64_t task, int worker) {
    const struct work *work = shared;
    int64_t channels = work->recording->channels, width = work->width;
    int64_t end = smaller((task + 1) * CHUNK * CHUNKS_PER_TASK, work->recording->samples);
    double *centred = work->chunks + (channels + MOST_SERIES) * CHUNK * worker;
    double *unmixed = centred + CHUNK * channels;
    for (int64_t first = task * CHUNK * CHUNKS_PER_TASK; first < end; first += CHUNK) {
        int64_t count = smaller(CHUNK, end - first);
        for (int64_t t = 0; t < count; t++)
            centre_sample(work, first + t, centred + t * channels);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)width, (int)channels,
                    1, centred, (int)channels, work->unmixing + work->first * channels,
                    (int)channels, 0, unmixed, (int)width);
#pragma omp simd
        for (int64_t i = 0; i < count * width; i++)
            work->activations[first * width + i] = (float)unmixed[i];
    }
}

/* Of two standardised signals. */
static double correlate(const struct timeline *timeline, const float *one, const float *other) {
    double sum = 0;
    for (int64_t i = 0; i < timeline->kept.count; i++) {
#pragma omp simd reduction(+ : sum)
        for (int64_t t = timeline->kept.items[i].first; t < timeline->kept.items[i].end; t++)
            sum += (double)one[t] * other[t];
    }
    return sum / (double)timeline->kept_samples;
}

static void measure_component(void *shared, int64_t task, int worker) {
    const struct work *work = shared;
    const struct measures *all = work->measures;
    const struct timeline *timeline = &all->timeline;
    struct component_measures *own = &all->components[work->first + task];
    float *signal = work->signals + worker * timeline->samples;
    timeline_standardise(timeline, work->activations + task, work->width, signal);
    spectrum_measure(&all->spectrum, timeline, worker, signal, &own->spectrum);
    own->spectral = spectrum_figures(&all->spectrum, timeline->sample_rate, &own->spectrum);
    own->beats = beats_measure(timeline, signal);
    course_measure(timeline, signal, &own->course);
    own->map = map_shape_measure(work->recording, work->result, work->first + task);
    for (int64_t r = 0; r < all->references.count; r++)
        own->correlation[r] =
            correlate(timeline, signal, all->references.signals + r * timeline->samples);
}

enum status measures_take(struct context *cx, const struct recording *recording,
                          const struct fit *result, struct measures *measures) {
    int64_t samples = recording->samples, widest = smaller(MOST_SERIES, result->components);
    int workers = (int)smaller(parallel_share(cx), widest);
    TRY(timeline_plan(cx, recording, result, &measures->timeline));
    TRY(references_read(cx, recording, &measures->timeline, &measures->references));
    TRY(spectrum_plan(cx, &measures->timeline, workers, &measures->spectrum));
    measures->components = context_alloc(cx, result->components, sizeof *measures->components);
    struct work work = {
        .recording = recording,
        .result = result,
        .measures = measures,
        .unmixing = fit_array(result, "unmixing"),
        .means = fit_array(result, "means"),
        .activations = context_alloc(cx, samples * widest, sizeof(float)),
        .chunks = context_doubles(cx, (recording->channels + MOST_SERIES) * CHUNK * workers),
        .signals = context_alloc(cx, samples * workers, sizeof(float)),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (; work.first < result->components; work.first += widest) {
        work.width = smaller(widest, result->components - work.first);
        parallel_for(workers, 1 + (samples - 1) / CHUNK / CHUNKS_PER_TASK, unmix_chunks, &work);
        TRY(timeline_prepare(cx, &measures->timeline, work.activations, work.width));
        parallel_for(workers, work.width, measure_component, &work);
    }
    return STATUS_OK;
}
