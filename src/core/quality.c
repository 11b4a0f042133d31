#include "core/quality.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "base/parallel.h"
#include "core/activations.h"
#include "core/distribution.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { CHUNK_SAMPLES = 256, MOST_PARTS = 64, GRADIENT_SUM_VALUES = 1 << 23 };

/* Sorting needs whole time courses. These bound the memory that holds a group of them. */
#define GROUP_SHARE_OF_DATA 0.4
#define GROUP_EXTRA_BYTES 32e6

/* The time courses of the channels, or of the components. */
struct courses {
    int64_t count;
    const double *unmixing; /* count x channels; null for the channels themselves */
    double *unit;           /* a rough size of each, which brings any units into float32's range */
    double *entropy;
};

struct measuring {
    const struct data *data;
    struct decomposition *result;
    struct courses channels, components;
    double *bias;

    int workers, sorters;
    int64_t parts;    /* of the samples; their number depends on the shape alone */
    double *chunks;   /* 3 x CHUNK_SAMPLES x channels for each worker */
    double *products; /* components x components for each part */
    uint32_t *sorted; /* one time course for each sorter */

    const struct courses *of; /* the group in hand */
    int64_t first, held, group_room;
    uint32_t *group;
};

static int64_t part_start(const struct measuring *measuring, int64_t part) {
    return measuring->data->samples * part / measuring->parts;
}

static double *chunk_of(const struct measuring *measuring, int worker, int which) {
    return measuring->chunks + measuring->data->channels * CHUNK_SAMPLES * (3 * worker + which);
}

static void centre(const struct measuring *measuring, int64_t start, int64_t length,
                   double *centred) {
    fetch_centred(measuring->data, measuring->result->mean, start, length, centred);
}

static void gather_part(void *shared, int64_t part, int worker) {
    const struct measuring *measuring = shared;
    const double *unmixing = measuring->of->unmixing;
    int64_t c = measuring->data->channels, end = part_start(measuring, part + 1);
    double *centred = chunk_of(measuring, worker, 0), *activations = chunk_of(measuring, worker, 1);
    const double *values = unmixing ? activations : centred + measuring->first;
    int64_t stride = unmixing ? measuring->held : c;
    for (int64_t start = part_start(measuring, part); start < end; start += CHUNK_SAMPLES) {
        int64_t length = smaller(CHUNK_SAMPLES, end - start);
        centre(measuring, start, length, centred);
        if (unmixing)
            unmix_samples(unmixing + measuring->first * c, measuring->held, c, centred, length,
                          activations);
        for (int64_t row = 0; row < measuring->held; row++) {
            uint32_t *keys = measuring->group + row * measuring->data->samples + start;
            double scale = 1 / measuring->of->unit[measuring->first + row];
            for (int64_t t = 0; t < length; t++)
                keys[t] = distribution_key(scale * values[t * stride + row]);
        }
    }
}

static void describe_course(void *shared, int64_t row, int worker) {
    const struct measuring *measuring = shared;
    int64_t samples = measuring->data->samples, k = measuring->first + row;
    uint32_t *sorted = measuring->sorted + worker * samples;
    double unit = measuring->of->unit[k];
    distribution_sort(measuring->group + row * samples, sorted, samples);
    if (measuring->of->unmixing)
        measuring->result->quality.kurtosis[k] = distribution_kurtosis(sorted, samples);
    /* Found anew, because the trained bias belongs to the last few blocks. */
    if (measuring->of->unmixing && measuring->result->model.has_bias)
        measuring->bias[k] =
            unit * distribution_balance(sorted, samples,
                                        unit * score_gain(measuring->result->model.extended));
    distribution_undo_quantising(sorted, samples);
    measuring->of->entropy[k] = distribution_entropy(sorted, samples) + log2(unit);
}

/* Returns the sum of their entropies. */
static double describe_courses(struct measuring *measuring, const struct courses *courses) {
    measuring->of = courses;
    for (measuring->first = 0; measuring->first < courses->count;
         measuring->first += measuring->held) {
        measuring->held = smaller(measuring->group_room, courses->count - measuring->first);
        parallel_for(measuring->workers, measuring->parts, gather_part, measuring);
        parallel_for(measuring->sorters, measuring->held, describe_course, measuring);
    }
    double sum = 0;
    for (int64_t k = 0; k < courses->count; k++)
        sum += courses->entropy[k];
    return sum;
}

/* Sums Z * U' over a part, where Z is K * tanh(U) + U or, for the logistic rule, tanh(U / 2). */
static void sum_gradient_part(void *shared, int64_t part, int worker) {
    const struct measuring *measuring = shared;
    const double *signs = measuring->result->signs;
    int64_t n = measuring->components.count, end = part_start(measuring, part + 1);
    double *centred = chunk_of(measuring, worker, 0);
    double *u = chunk_of(measuring, worker, 1), *z = chunk_of(measuring, worker, 2);
    for (int64_t start = part_start(measuring, part); start < end; start += CHUNK_SAMPLES) {
        int64_t length = smaller(CHUNK_SAMPLES, end - start);
        centre(measuring, start, length, centred);
        unmix_samples(measuring->components.unmixing, n, measuring->channels.count, centred, length,
                      u);
        score_samples(measuring->result->model.extended, signs, measuring->bias, n, length, u, z);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)n, (int)n, (int)length, 1, z,
                    (int)n, u, (int)n, 1, measuring->products + part * n * n, (int)n);
    }
}

/* Where signs are estimated from a few samples, a Gaussian component's sign flickers, and its scale
 * suits neither. That says nothing of the separation. */
static bool scale_is_settled(const struct measuring *measuring, int64_t component) {
    int64_t samples = measuring->result->model.sign_samples;
    return samples == 0 ||
           !(fabs(measuring->result->quality.kurtosis[component]) < 3 * sqrt(24 / (double)samples));
}

static double largest_gradient_entry(struct measuring *measuring) {
    int64_t n = measuring->components.count;
    parallel_for(measuring->workers, measuring->parts, sum_gradient_part, measuring);
    double largest = 0;
    for (int64_t k = 0; k < n * n; k++) {
        if (k / n == k % n && !scale_is_settled(measuring, k / n))
            continue;
        double sum = 0;
        for (int64_t part = 0; part < measuring->parts; part++)
            sum += measuring->products[part * n * n + k];
        double entry = fabs(sum / (double)measuring->data->samples - (k / n == k % n));
        largest = entry > largest || isnan(entry) ? entry : largest;
    }
    return largest;
}

static void find_units(struct measuring *measuring) {
    int64_t c = measuring->channels.count;
    double *sample = chunk_of(measuring, 0, 0), *unit = measuring->channels.unit;
    for (int64_t part = 0; part < measuring->parts; part++) {
        centre(measuring, part_start(measuring, part), 1, sample);
        for (int64_t i = 0; i < c; i++)
            unit[i] = fmax(unit[i], fabs(sample[i]));
    }
    for (int64_t i = 0; i < c; i++) {
        unit[i] = unit[i] > 0 ? unit[i] : 1;
        for (int64_t k = 0; k < measuring->components.count; k++)
            measuring->components.unit[k] +=
                fabs(measuring->components.unmixing[k * c + i]) * unit[i];
    }
}

/* Only the numbers of workers and sorters depend on the machine, and no result depends on them. */
static enum status plan_measuring(struct context *cx, struct measuring *measuring) {
    const struct data *data = measuring->data;
    int64_t c = data->channels, n = measuring->result->components, samples = data->samples;
    double course_bytes = (double)samples * sizeof(uint32_t);
    double data_bytes = (double)(c * samples) * (double)data->element_bytes;
    int64_t affordable =
        (int64_t)fmax(2, (GROUP_SHARE_OF_DATA * data_bytes + GROUP_EXTRA_BYTES) / course_bytes);
    int64_t for_sorting = smaller((affordable + 1) / 3, MAX_WORKERS);
    int64_t groups = 1 + (n - 1) / (affordable - for_sorting);
    measuring->group_room = 1 + (n - 1) / groups;
    measuring->parts = smaller(MOST_PARTS, 1 + GRADIENT_SUM_VALUES / (n * n));
    measuring->workers = parallel_share(cx);
    measuring->sorters = (int)smaller(for_sorting, measuring->workers);

    measuring->group = context_alloc(cx, measuring->group_room * samples, sizeof(uint32_t));
    measuring->sorted = context_alloc(cx, measuring->sorters * samples, sizeof(uint32_t));
    measuring->chunks = context_doubles(cx, c * CHUNK_SAMPLES * 3 * measuring->workers);
    measuring->products = context_doubles(cx, measuring->parts * n * n);
    measuring->channels = (struct courses){c, NULL, context_doubles(cx, c), context_doubles(cx, c)};
    measuring->components =
        (struct courses){n, NULL, context_doubles(cx, n), context_doubles(cx, n)};
    measuring->bias = context_doubles(cx, n);
    measuring->result->quality.kurtosis = context_doubles(cx, n);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static enum status log2_determinant(struct context *cx, const double *matrix, int64_t size,
                                    double *logarithm) {
    double *copy = context_doubles(cx, size * size);
    int *pivots = context_alloc(cx, size, sizeof *pivots);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    memcpy(copy, matrix, (size_t)(size * size) * sizeof *copy);
    TRY(linalg_log_determinant(cx, copy, size, pivots, logarithm));
    *logarithm /= M_LN2;
    return STATUS_OK;
}

enum status quality_measure(struct context *cx, const struct data *data,
                            struct decomposition *result) {
    double volume;
    int64_t c = result->channels, n = result->components;
    struct quality *quality = &result->quality;
    struct measuring measuring = {.data = data, .result = result};
    TRY(plan_measuring(cx, &measuring));
    measuring.components.unmixing = result->unmixing;
    find_units(&measuring);

    double components_entropy = describe_courses(&measuring, &measuring.components);
    quality->gradient = result->model.is_unknown ? NAN
                        : result->model.learned  ? result->model.learned_gradient
                                                 : largest_gradient_entry(&measuring);
    TRY(log2_determinant(cx, result->covariance, n, &volume));
    quality->separation = ((double)n * log2(2 * M_PI * M_E) + volume) / 2 - components_entropy;
    quality->mir = NAN;
    if (n == c) {
        TRY(log2_determinant(cx, result->unmixing, n, &volume));
        quality->mir =
            describe_courses(&measuring, &measuring.channels) - components_entropy + volume;
    }
    return STATUS_OK;
}
